"""Keys of the site file as fields of a form, so that the reader's questions are answered by choosing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from hortcast.config import LABELS, zone_names
from hortcast.glossary import QUANTITIES, is_device
from hortcast.messages import ChooseCompartment, Message, Setting
from hortcast.messages.message import within
from hortcast.messages.remedies import Remedy
from hortcast.service.pages.scopes import Key
from hortcast.service.pages.unit_lists import units_by_quantity

Option = tuple[Any, str]
Scope = Callable[[Key], list[Key]]  # from the key that a remedy names to those that its answer goes under
_ALTERNATIVES = {"quantities.small_plots"}  # questions that one of their remedies settles without the other
_PRICE_UNITS = ("{money}/MWh", "{money}/kWh", "ct/kWh")
# By key, its values and the names of their words in the catalogue.
_CHOICES: dict[str, dict[Any, str]] = {
    "date_order": {"dmy": "day_first", "mdy": "month_first", "ymd": "year_first"},
    "decimal": {".": "point", ",": "comma"},
    "time_marks": {"start": "start", "end": "end"},
    "cumulative": {True: "running_total", False: "own_amount"},
    "combine": {"sum": "added", "mean": "averaged"},
    "place": {"inside": "inside", "outside": "outside"},
    "overlap": {"sensor": "another_sensor", "correction": "correction", "other_house": "another_house"},
    "ignore": {False: "read", True: "left_out"},
    "encoding": {
        "utf-8": "unicode",
        "cp1252": "western",
        "cp1250": "central",
        "cp1251": "cyrillic",
        "cp1253": "greek",
        "cp1254": "turkish",
        "shift_jis": "japanese",
        "gb18030": "chinese",
        "cp949": "korean",
    },
}


@dataclass(frozen=True)
class Field:
    """A control that sets the ``key`` of the site file. With no ``options`` it is typed in.

    With no key, each option is a table of settings.

    Attributes:
        siblings: The keys of the columns that it is set for, of which the first is in its own ``key``.
        read_as: For a list of units, the quantity that they suit while none is chosen.
    """

    key: Key
    label: str
    value: Any = None
    options: Sequence[Option] = ()
    kind: Literal["text", "number", "span", "unit"] = "text"
    is_required: bool = True  # in the form of a question, which otherwise sends it only if it is changed
    scale: tuple[float, float] = (1, 0)  # what is shown is the value times the first, plus the second
    siblings: Sequence[Key] = ()
    read_as: str = ""


def fields_for(
    message: Message, remedies: Sequence[Remedy] | None = None, scope: Scope = lambda key: [key]
) -> list[Field]:
    """The controls that settle one question. What was assumed is chosen beforehand, or else what a column likely is."""
    remedies = message.remedies if remedies is None else remedies
    settings = [each for each in remedies if isinstance(each, Setting)]
    columns = [each for each in settings if is_of_a_column(each)]
    has_alternatives = bool(_ALTERNATIVES.intersection(message.codes))
    is_likely = message.code == "quality.question" and not has_alternatives
    fitting = [unit for each in within(message) for unit in each.values.get("units", ())]
    if is_one_of_several(columns):
        fields = [_one_of(columns, scope)]
    else:
        fields, alike = [], dict[str, list[Setting]]()
        for each in columns:
            alike.setdefault(said_in(each.example).get("quantity", ""), []).append(each)
        for group in alike.values():
            keys = [key for each in group for key in scope(each.key)]
            own = _column_asked(replace(group[0], key=keys[0]), is_likely, fitting)
            fields += for_siblings(own, keys)
    others = [
        field_for(replace(each, key=key))
        for each in settings
        if each not in columns
        for key in scope(each.key)
    ]
    fields = fields + others if settings[:1] == columns[:1] else others + fields
    fields += [_compartment_field(each) for each in remedies if isinstance(each, ChooseCompartment)]
    if has_alternatives:
        fields = [replace(field, is_required=field.key[-1] == "quantity") for field in fields]
    return list({field.key: field for field in fields}.values())


def for_siblings(fields: list[Field], keys: Sequence[Key]) -> list[Field]:
    """The fields of one column, as those of several."""
    if len(keys := list(dict.fromkeys(keys))) == 1:
        return fields
    first = replace(fields[0], label=Message("field.columns_are"))
    return [replace(field, siblings=keys) for field in (first, *fields[1:])]


def is_of_a_column(setting: Setting) -> bool:
    """Whether it says what a column is."""
    return len(setting.key) in (2, 4) and setting.key[-2] == "columns"


def is_one_of_several(settings: Sequence[Setting]) -> bool:
    """Whether they give a quantity to some columns and keep the others."""
    kept = [said_in(each.example).get("quantity") == "keep" for each in settings if is_of_a_column(each)]
    return any(kept) and not all(kept)


def said_in(value: Any) -> dict[str, Any]:
    """A column's settings as a table. A bare string stands for its quantity."""
    return value if isinstance(value, dict) else {"quantity": value} if value else {}


def compartments_in(message: Message) -> tuple[str, ...]:
    """Those of which several may each become a house."""
    choices = [each for each in message.remedies if isinstance(each, ChooseCompartment) and not each.column]
    return choices[0].names if choices else ()


def column_fields(key: Key, said: dict[str, Any], read_as: str = "") -> list[Field]:
    """What a column is and its unit, and whatever else has been ``said`` of it."""
    quantity, label = said.get("quantity"), Message("field.column_is", column=key[-1])
    as_read: Option = None, Message("field.as_read")
    if quantity in LABELS:
        return [Field((*key, "quantity"), label, quantity, [as_read, *_labels()])]
    more = [
        field_for(Setting((*key, name), said[name])) for name in ("cumulative", "combine") if name in said
    ]
    return [
        Field((*key, "quantity"), label, quantity, [as_read, *_meanings()]),
        _unit_field(key, said.get("unit"), quantity or read_as, is_required=False),
        *(replace(field, value=said[field.key[-1]], options=[as_read, *field.options]) for field in more),
    ]


def zone_field(key: Key, zone: str | None, label: str) -> Field:
    """A choice of all time zones."""
    names = dict.fromkeys([*filter(None, [zone]), *zone_names()])
    return Field(key, label, zone, [(name, name.replace("_", " ")) for name in names])


def field_for(setting: Setting) -> Field:
    """The control for any key but a column's."""
    key, name = setting.key, setting.key[-1]
    label = Message(f"field.key_{name}")
    if key[0] == "files" and len(key) == 3:
        label = Message("field.in_file", label=label, file=key[1])
    if name in _CHOICES:
        choices = [(value, Message(f"field.choice_{words}")) for value, words in _CHOICES[name].items()]
        return Field(key, label, setting.assumed, choices)
    if name in ("timezone", "file_timezone"):
        # The market's clock is the likeliest for prices, and a house's own is never guessed.
        return zone_field(key, setting.assumed or (setting.example if key[0] == "prices" else None), label)
    if name == "file_unit":
        spelt = [each.format(money=setting.example.partition("/")[0]) for each in _PRICE_UNITS]
        return Field(key, label, None, [(each, each) for each in spelt])
    if name == "sequence":
        return Field(key, label, None, [(setting.example, str(setting.example))])
    if isinstance(setting.assumed, list | tuple):
        return Field(key, label, None, [(each, each) for each in setting.assumed])
    return Field(key, label, kind="number" if isinstance(setting.example, int | float) else "text")


def _column_asked(setting: Setting, is_likely: bool, fitting: Sequence[str]) -> list[Field]:
    key, example, assumed = setting.key, said_in(setting.example), said_in(setting.assumed)
    chosen = (example if is_likely else {}) | assumed
    quantity, is_a_label = chosen.get("quantity"), example.get("quantity") in LABELS
    label = Message("field.column_is", column=key[-1])
    fields = [Field((*key, "quantity"), label, quantity, _labels() if is_a_label else _meanings())]
    others = [name for name in example if name in _CHOICES]
    if not (is_a_label or others):  # an example's unit is a guess, so only one that was assumed is chosen
        fields.append(
            _unit_field(key, assumed.get("unit") or None, quantity or "", "unit" in example, fitting)
        )
    return fields + [field_for(Setting((*key, name), example[name], chosen.get(name))) for name in others]


def _unit_field(
    key: Key, unit: str | None, quantity: str, is_required: bool, fitting: Sequence[str] = ()
) -> Field:
    """Those that the values would fit come first."""
    spelt = dict.fromkeys([*filter(None, [unit]), *fitting, *units_by_quantity().get(quantity, ())])
    options: list[Option] = [] if is_required else [(None, Message("field.as_written"))]
    options += [(each, each) for each in spelt]
    label = Message("field.its_unit")
    return Field((*key, "unit"), label, unit, options, "unit", is_required, read_as=quantity)


def _one_of(settings: Sequence[Setting], scope: Scope) -> Field:
    """One list in the place of one for each column. Any unit is asked for afterwards."""
    meant = [said_in(each.example)["quantity"] for each in settings]
    quantity, names = next(each for each in meant if each != "keep"), [each.key[-1] for each in settings]

    def only(*chosen: str) -> dict[str, Any]:
        return patch_of(
            {
                (*key, "quantity"): quantity if each.key[-1] in chosen else "keep"
                for each in settings
                for key in scope(each.key)
            }
        )

    options: list[Option] = [(only(name), name) for name in names]
    if not is_device(quantity):
        options.append((only(*names), Message("field.all_of_them")))
        if len(names) > 2:
            options.append((only(*names[1:]), Message("field.all_but", column=names[0])))
    options.append((only(), Message("field.none_of_them")))
    label = Message("field.which_is", quantity=quantity)
    return Field((), label, only(names[meant.index(quantity)]), options)


def patch_of(values: dict[Key, Any]) -> dict[str, Any]:
    """The merge patch that sets some keys."""
    patch: dict[str, Any] = {}
    for key, value in values.items():
        table = patch
        for part in key[:-1]:
            table = table.setdefault(part, {})
        table[key[-1]] = value
    return patch


def _compartment_field(choice: ChooseCompartment) -> Field:
    if not choice.column:
        return Field(
            ("compartment",), Message("field.key_compartment"), None, [(name, name) for name in choice.names]
        )
    together = {"columns": {choice.column: {"quantity": "sensor"}}}, Message("field.all_as_one")
    alone = [({"compartment": name}, Message("field.only", name=name)) for name in choice.names]
    return Field((), Message("field.read"), None, [together, *alone])


def _labels() -> list[Option]:
    return [(name, Message("field.names_a", kind=name)) for name in LABELS]


def _meanings() -> list[Option]:
    known = sorted(((name, each.label) for name, each in QUANTITIES.items()), key=lambda option: option[1])
    return [*known, *((name, Message(f"field.meaning_{name}")) for name in ("rejects", "keep", "ignore"))]
