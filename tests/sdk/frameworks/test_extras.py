import pytest

from tests.support import python

CODE = """
import importlib, sys, memdesk
libraries = ["langgraph", "langchain_core", "agents", "anthropic"]
print([name for name in libraries if name in sys.modules])
sys.modules.update(dict.fromkeys(libraries))
for module in ("langgraph", "openai_agents", "anthropic"):
    try:
        importlib.import_module(f"memdesk.{module}")
    except ModuleNotFoundError as error:
        print(str(error).rpartition(": ")[2])
"""


@pytest.mark.slow
def test_no_framework_is_loaded_unasked_and_a_missing_one_names_its_extra():
    printed, errors = python(CODE).communicate()
    advice = [f"pip install 'memdesk[{extra}]'" for extra in ("langgraph", "openai-agents", "anthropic")]
    assert printed.splitlines() == ["[]", *advice], errors
