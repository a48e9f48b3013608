"""The lab's API server: directly, which is cheap enough for polling, or through kubectl and helm, as users do."""

import http.client
import json
import os
import ssl
import subprocess
import threading
from contextlib import closing, suppress
from urllib.parse import urlencode

GROUPS = {
    "apps/v1": ["statefulsets", "deployments", "replicasets"],
    "batch/v1": ["jobs"],
    "coordination.k8s.io/v1": ["leases"],
    "discovery.k8s.io/v1": ["endpointslices"],
    "policy/v1": ["poddisruptionbudgets"],
    "rbac.authorization.k8s.io/v1": ["roles", "rolebindings", "clusterroles", "clusterrolebindings"],
    "admissionregistration.k8s.io/v1": ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
}

# Fetching and parsing the OpenAPI document is most of what a helm install costs.
QUICKLY = ["--disable-openapi-validation"]


class ApiError(OSError):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status, self.message = status, message


class CommandError(OSError):
    """A program failed. Its text has the program's output."""


def run(*command, stdin=None, check=True, timeout=300):
    """Returns the standard output, or with check=False the CompletedProcess."""
    command = [str(word) for word in command]
    result = subprocess.run(command, input=stdin or "", capture_output=True, text=True, timeout=timeout)
    if not check:
        return result
    if result.returncode:
        raise CommandError(f"{' '.join(command)}: exit {result.returncode}\n{result.stdout}{result.stderr}")
    return result.stdout


def kubectl(*arguments, **options):
    return run("kubectl", *arguments, **options)


def helm(*arguments, **options):
    return run("helm", *arguments, **options)


class Api:
    """`resource` is a plural, such as "pods". `name` may end in a subresource, such as "cache-0/eviction"."""

    def __init__(self, namespace=None):
        self.namespace = namespace

    def get(self, resource, name, **query):
        return self._call("GET", resource, name, query)

    def find(self, resource, name):
        """Like get, but None if there is no such object."""
        try:
            return self.get(resource, name)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, resource, labels="", **query):
        return self._call("GET", resource, "", {"labelSelector": labels, **query})["items"]

    def create(self, resource, body, name="", **query):
        return self._call("POST", resource, name, query, body)

    def patch(self, resource, name, merge_patch):
        return self._call("PATCH", resource, name, {}, merge_patch)

    def delete(self, resource, name, **query):
        return self._call("DELETE", resource, name, query)

    def watch(self, resource, labels, seconds):
        """Yields (type, object): first for those that exist, and then for each change, until the time is over."""
        # Without a version the API server waits for its cache to be as new as etcd, which in a quiet lab it is not.
        query = {"labelSelector": labels, "watch": "true", "timeoutSeconds": seconds, "resourceVersion": "0"}
        with closing(_connect()) as connection, suppress(http.client.HTTPException):
            connection.request("GET", self._path(resource, "", query))
            response = connection.getresponse()
            if response.status >= 400:
                raise ApiError(response.status, response.read().decode())
            for event in map(json.loads, response):
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"]["message"])
                yield event["type"], event["object"]

    def _call(self, method, resource, name, query, body=None):
        return _request(method, self._path(resource, name, query), body)

    def _path(self, resource, name, query):
        path = next((f"/apis/{group}" for group, resources in GROUPS.items() if resource in resources), "/api/v1")
        if self.namespace:
            path += f"/namespaces/{self.namespace}"
        return f"{path}/{resource}/{name}".rstrip("/") + "?" + urlencode(query)


api = Api()
_thread = threading.local()


def _connect():
    state = os.environ["SHARDWARDEN_LAB_STATE"]
    context = ssl.create_default_context(cafile=f"{state}/ca.crt")
    context.load_cert_chain(f"{state}/admin.crt", f"{state}/admin.key")
    return http.client.HTTPSConnection("10.90.0.1", 6443, context=context, timeout=60)


def _request(method, path, body):
    connection = getattr(_thread, "connection", None)
    headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
    _thread.connection = None
    is_reused = connection is not None
    connection = connection or _connect()
    try:
        connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        response = connection.getresponse()
        text = response.read().decode(errors="replace")
    except (ConnectionError, ssl.SSLError, http.client.HTTPException) as error:
        connection.close()
        if is_reused:  # the server closed it while it was idle
            return _request(method, path, body)
        raise ApiError(0, repr(error)) from error
    _thread.connection = connection
    reply = json.loads(text) if response.getheader("Content-Type", "").startswith("application/json") else text
    if response.status >= 400:
        raise ApiError(response.status, reply["message"] if isinstance(reply, dict) else reply)
    return reply


def is_ready(thing):
    """Whether a pod or a node is Ready."""
    return any(c["type"] == "Ready" and c["status"] == "True" for c in thing["status"].get("conditions", []))


def is_terminating(thing):
    return "deletionTimestamp" in thing["metadata"]
