import re

import pytest
import yaml

from tajo_dagster.defs.project import tajo_definitions
from tajo_dagster_tests.cli.docs import ROOT, blocks


def test_the_merging_example_loads_and_its_page_names_every_job(tajo, instance):
    names = {}
    exec("\n".join(blocks("dagster.md", "python")), names)
    jobs = {job.name for job in names["defs"].resolve_all_job_defs()}
    page = (ROOT / "docs/dagster.md").read_text()
    assert "acme__contacts" in jobs
    assert [name for name in jobs if name.startswith("tajo_") and f"`{name}`" not in page] == []


@pytest.mark.sandbox(customers=3, products=1, orders=3)
def test_the_backfill_form_is_a_dry_run(tajo, instance):
    tajo.publish("acme/orders")
    job = tajo_definitions().resolve_job_def("acme__orders__backfill")
    form = yaml.safe_load("\n".join(blocks("backfills.md", "yaml")))
    assert job.execute_in_process(form, instance).success
    assert tajo.writes(entity="order") == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]
