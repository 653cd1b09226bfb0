"""The infrastructure that stages run on: storage, Ray, servers, logging and progress reports."""
