import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from tajo_dagster.rules import CUSTOMER_FIELDS, Policy, json_schema, read_workspace
from tajo_dagster_tests.rules.files import CONNECTIONS, edited, with_key

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/workspace.md").read_text()
EXAMPLES = [
    example if example.startswith("shopify:") else CONNECTIONS + example
    for page in (REFERENCE, (ROOT / "syncs/README.md").read_text())
    for example in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
]


def test_the_committed_schema_is_current():
    committed = json.loads((ROOT / "docs/workspace.schema.json").read_text())
    assert committed == json_schema(), "Run scripts/write-schema."
    Draft202012Validator.check_schema(committed)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_examples_load_and_fit_the_schema(tmp_path, example):
    (tmp_path / "acme.yaml").write_text(example)
    syncs = read_workspace(tmp_path / "acme.yaml").syncs
    assert {sync.policy for sync in syncs.values()} == {Policy()}
    Draft202012Validator(json_schema()).validate(yaml.safe_load(example))


@pytest.mark.parametrize(
    "content",
    [edited("list_id", "listid"), edited("first_name", "name"), with_key("policy: {lease: 15}")],
)
def test_the_schema_flags_mistakes(content):
    assert not Draft202012Validator(json_schema()).is_valid(yaml.safe_load(content))


def test_the_reference_names_every_key_and_field():
    keys = {key for model in json_schema()["$defs"].values() for key in model.get("properties", ())}
    assert [name for name in [*keys, *CUSTOMER_FIELDS] if name not in REFERENCE] == []
