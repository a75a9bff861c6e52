from pydantic import BaseModel

from pytest_rag.run.catalog import Catalog


def descendants(model):
    for child in model.__subclasses__():
        yield child
        yield from descendants(child)


def test_no_model_is_left_to_be_built_on_its_first_use():
    catalog = Catalog.discover(conftest=False)
    assert catalog.benchmarks
    assert catalog.metrics
    ours = [each for each in descendants(BaseModel) if each.__module__.startswith("pytest_rag.")]
    assert len(ours) > 30
    assert [each for each in ours if each.model_config.get("defer_build")] == []
