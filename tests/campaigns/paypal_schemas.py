"""Runs the PayPal tests, and checks each request and each simulator reply against PayPal's OpenAPI specs.

The argument is a folder with the four specs from github.com/paypal/paypal-rest-api-specifications,
as .json or .json.gz. Replies that a test spoils on purpose are checked before they are spoiled.
"""

import gzip
import json
import re
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from jsonschema import Draft4Validator

from refund_ledger.providers.paypal.simulator import Simulator

SPECS = ("payments_payment_v2", "checkout_orders_v2", "customer_disputes_v1", "reporting_transactions_v1")
TESTS = Path(__file__).parents[1] / "connectors" / "paypal"
TOKEN_PATH = "/v1/oauth2/token"


class Operation:
    def __init__(self, spec, method, path):
        self.spec, self.name, self.stated = spec, f"{method.upper()} {path}", spec["paths"][path][method]
        self.pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", self.name))

    def request_problems(self, in_path, query, headers, body):
        parameters = {(each["in"], each["name"].lower()): each for each in self.parameters()}
        own_headers = {k: v for k, v in headers.items() if k.lower().startswith(("paypal-", "prefer"))}
        places = {"path": in_path, "query": dict(parse_qsl(query)), "header": own_headers}
        given = {(place, k.lower()): v for place, values in places.items() for k, v in values.items()}
        for key, parameter in parameters.items():
            if parameter.get("required") and key not in given and key[0] != "header":
                yield f"{key} is missing"
        for key, value in given.items():
            if key not in parameters:
                yield f"{key} is unknown"
                continue
            schema = parameters[key]["schema"]
            yield from self.problems(schema, int(value) if schema.get("type") == "integer" else value)
        if body:
            yield from self.body_problems(self.stated["requestBody"], json.loads(body))

    def response(self, status):
        responses = self.stated["responses"]
        return self.resolve(responses.get(str(status)) or responses["default"])

    def body_problems(self, stated, body):
        schema = stated["content"]["application/json"]["schema"]
        yield from self.problems(schema, body)
        yield from (f"{field} is not in the spec" for field in self.invented([schema], body, ""))

    def problems(self, schema, value):
        validator = Draft4Validator({"allOf": [schema], "components": self.spec["components"]})
        return [f"{error.json_path} breaks {error.validator}" for error in validator.iter_errors(value)]

    def invented(self, schemas, value, where):
        """The specs allow any further field, so validation alone would pass a misspelt one."""
        parts = [part for schema in schemas for part in self.parts(schema)]
        if isinstance(value, list):
            for item in value:
                yield from self.invented([part["items"] for part in parts if "items" in part], item, where)
        elif isinstance(value, dict):
            for name, item in value.items():
                stated = [part["properties"][name] for part in parts if name in part.get("properties", {})]
                yield from self.invented(stated, item, f"{where}.{name}") if stated else [f"{where}.{name}"]

    def parts(self, schema):
        yield (schema := self.resolve(schema))
        for word in ("allOf", "anyOf", "oneOf"):
            for each in schema.get(word, []):
                yield from self.parts(each)

    def parameters(self):
        return map(self.resolve, self.stated.get("parameters", []))

    def resolve(self, node):
        while "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            node = self.spec["components"][section][name]
        return node


def operations(folder):
    for name in SPECS:
        plain = folder / f"{name}.json"
        text = plain.read_bytes() if plain.exists() else gzip.decompress(Path(f"{plain}.gz").read_bytes())
        spec = json.loads(text)
        for path, methods in spec["paths"].items():
            yield from (Operation(spec, method, path) for method in methods if method in ("get", "post"))


def run_tests():
    """Returns pytest's exit code, and each request with its reply, or with None if there was none."""
    exchanges, handle = [], Simulator.handle

    def recorded(simulator, *request):
        reply = None
        try:
            reply = handle(simulator, *request)
        finally:
            exchanges.append((*request, reply))
        return reply

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Simulator, "handle", recorded)
        return pytest.main([str(TESTS)]), exchanges


def main(folder):
    known = list(operations(folder))
    code, exchanges = run_tests()
    counts, problems = Counter(), Counter()
    for method, target, headers, body, reply in exchanges:
        path, _, query = target.partition("?")
        if path == TOKEN_PATH:
            counts["token calls, which no spec describes"] += 1
            continue
        [(operation, match)] = [(o, m) for o in known if (m := o.pattern.fullmatch(f"{method} {path}"))]
        counts["requests checked"] += 1
        found = list(operation.request_problems(match.groupdict(), query, headers, body))
        if reply and "content" in (stated := operation.response(reply.status)):
            counts["replies checked"] += 1
            found += [f"{reply.status}: {each}" for each in operation.body_problems(stated, reply.body)]
        else:
            counts["replies for which the spec has no body" if reply else "replies dropped on purpose"] += 1
        problems.update(f"{operation.name}: {each}" for each in found)
    for text, count in sorted(counts.items()) + sorted(problems.items()):
        print(f"{count:>7,}  {text}")
    print(f"{problems.total():>7,}  problems")
    return 1 if code or problems or not counts["replies checked"] else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: make paypal-schemas DATA=FOLDER")
    sys.exit(main(Path(sys.argv[1])))
