"""Open an s3:// URI. Both input files and the storage location use this module."""

import os
from functools import cache
from urllib.parse import urlsplit

import pyarrow.fs as fs

# These services reject path-style requests, so the bucket must be part of the host name.
_VIRTUAL_HOSTED_DOMAINS = (".aliyuncs.com", ".myqcloud.com", ".myhuaweicloud.com", ".volces.com")


def open_s3(uri: str) -> tuple[fs.FileSystem, str]:
    """Return the file system for `uri` and the path within it. The key is not parsed as a URI."""
    path = uri.removeprefix("s3://")
    return _get_filesystem(path.partition("/")[0], os.environ.get("AWS_ENDPOINT_URL")), path


@cache
def _get_filesystem(bucket: str, endpoint: str | None) -> fs.FileSystem:
    if not endpoint:
        return fs.FileSystem.from_uri(f"s3://{bucket}")[0]  # requests the bucket's region from AWS
    host = urlsplit(endpoint if "//" in endpoint else f"//{endpoint}").hostname or ""
    is_virtual_hosted = os.environ.get("AWS_S3_ADDRESSING_STYLE") == "virtual"
    return fs.S3FileSystem(
        endpoint_override=endpoint,
        force_virtual_addressing=is_virtual_hosted or host.endswith(_VIRTUAL_HOSTED_DOMAINS),
    )
