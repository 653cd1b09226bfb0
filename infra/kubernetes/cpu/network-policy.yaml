# Ray's nodes choose their ports at startup, so all traffic within the namespace is allowed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cwsflow
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
