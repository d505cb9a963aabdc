"""Writes the strict JSON Schemas that kubeconform needs, from the API server of KUBECONFIG."""

import json
import subprocess
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

NUMBER_OR_TEXT = ("IntOrString", "Quantity")


def kubectl(*words: str) -> dict[str, Any]:
    output = subprocess.run(["kubectl", *words], capture_output=True, check=True).stdout
    return dict(json.loads(output))


def strict(schema: Schema, definitions: dict[str, Schema], within: tuple[str, ...] = ()) -> Schema:
    """Stands alone, and refuses unknown fields. As in Kubernetes, a null is like no value."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name.endswith(NUMBER_OR_TEXT):
            return {"type": ["string", "number", "null"]}
        return {} if name in within else strict(definitions[name], definitions, (*within, name))
    result = {key: value for key, value in schema.items() if key not in ("description", "format")}
    if "type" in schema:
        result["type"] = [schema["type"], "null"]
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            result[key] = strict(schema[key], definitions, within)
    if fields := schema.get("properties"):
        result["properties"] = {key: strict(it, definitions, within) for key, it in fields.items()}
        if not schema.get("x-kubernetes-preserve-unknown-fields"):
            result.setdefault("additionalProperties", False)
    return result


def write(folder: Path) -> str:
    """Gives the value for `kubeconform -schema-location`."""
    definitions = kubectl("get", "--raw", "/openapi/v2")["definitions"]
    schemas = {
        (kind["kind"], kind["group"], kind["version"]): schema
        for schema in definitions.values()
        for kind in schema.get("x-kubernetes-group-version-kind", [])
    }
    # OpenAPI 2 loses parts of a CRD's schema.
    metadata = {"$ref": "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}
    for crd in kubectl("get", "crds", "--output", "json")["items"]:
        for version in crd["spec"]["versions"]:
            schema = version["schema"]["openAPIV3Schema"]
            if "properties" in schema:
                schema["properties"] |= {"apiVersion": {}, "kind": {}, "metadata": metadata}
            schemas[crd["spec"]["names"]["kind"], crd["spec"]["group"], version["name"]] = schema
    folder.mkdir()
    for (kind, group, version), schema in schemas.items():
        path = folder / f"{kind.lower()}-{group or version}-{version}.json"
        path.write_text(json.dumps(strict(schema, definitions)))
    return f"{folder}/{{{{.ResourceKind}}}}-{{{{.Group}}}}-{{{{.ResourceAPIVersion}}}}.json"
