"""Many messages are for rare faults, so every use of the catalogue is checked in the source itself."""

import ast
import re
from pathlib import Path

import jinja2.meta
import pytest

import hortcast
from hortcast.messages.catalogue import entries, environment

SOURCE = Path(hortcast.__file__).parent
TOPICS = sorted(path.stem for path in (SOURCE / "messages/en").glob("*.toml"))
CATALOGUE = {f"{topic}.{name}": entry for topic in TOPICS for name, entry in entries(topic).items()}
TREES = {path.relative_to(SOURCE): ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}
CALLS = [
    (path, node) for path, tree in TREES.items() for node in ast.walk(tree) if isinstance(node, ast.Call)
]
ERRORS = {"InputError", "NotEnoughData", "Withheld", "Damaged", "Conflict", "UnknownSite", "NoForecast"}


def called(call):
    return getattr(call.func, "id", getattr(call.func, "attr", ""))


def codes_in(node):
    """The codes that the first argument of a call may be."""
    if isinstance(node, ast.IfExp):
        return codes_in(node.body) + codes_in(node.orelse)
    if isinstance(node, ast.JoinedStr):
        parts = [re.escape(part.value) if isinstance(part, ast.Constant) else r"\w+" for part in node.values]
        is_a_code = re.match(r"\w+\\\.", parts[0])
        return [code for code in CATALOGUE if re.fullmatch("".join(parts), code)] if is_a_code else []
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def values_of(entry):
    sources = [entry] if isinstance(entry, str) else entry.values()
    names = [jinja2.meta.find_undeclared_variables(environment().parse(source)) for source in sources]
    return set().union(*names) - {"the", "reader"}


@pytest.mark.parametrize("topic", TOPICS)
def test_every_entry_compiles_and_has_words_for_every_medium(topic):
    for entry in entries(topic).values():
        table = {"text": entry} if isinstance(entry, str) else entry
        assert "text" in table
        assert set(table) <= {"text", "terminal", "api", "report", "page"}
        for source in table.values():
            environment().from_string(source)
            assert set(re.findall(r"\{the\.(\w+)", source)) <= set(entries("terms"))


def test_every_message_is_in_the_catalogue_and_is_given_its_values():
    faults = []
    for path, call in CALLS:
        for code in codes_in(call.args[0]) if call.args and called(call) in ("Message", "reader") else ():
            given = {keyword.arg for keyword in call.keywords}
            if code not in CATALOGUE or (None not in given and not values_of(CATALOGUE[code]) <= given):
                faults.append(f"{path}:{call.lineno} {code}")
    assert not faults, "\n".join(faults)


def test_every_entry_is_used():
    used = {code for tree in TREES.values() for node in ast.walk(tree) for code in codes_in(node)}
    others = [path for kind in ("html", "js", "toml") for path in SOURCE.rglob(f"*.{kind}")]
    text = " ".join(path.read_text("utf-8") for path in others)
    used |= set(re.findall(r"""["'](\w+\.\w+)["']""", text))
    used |= {f"terms.{name}" for name in re.findall(r"\{the\.(\w+)", text)}
    assert sorted(set(CATALOGUE) - used) == []


def test_no_error_is_raised_in_bare_words():
    bare = [
        f"{path}:{call.lineno}"
        for path, call in CALLS
        if called(call) in ERRORS and isinstance(call.args[0], ast.Constant | ast.JoinedStr | ast.BinOp)
    ]
    assert bare == []
