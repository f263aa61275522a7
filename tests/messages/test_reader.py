import copy
from pathlib import Path

import pytest

import hortcast as hc
from hortcast.messages import TERMINAL, Allow, Amount, File, Message, Reader, Setting
from hortcast.messages.values import plain, rounded

AMERICAN = Reader("page", fahrenheit=True, feet=True)


@pytest.mark.parametrize(
    ("amount", "metric", "american"),
    [
        (Amount(20, "°C"), "20 °C", "68 °F"),
        (Amount(2, "°C", is_change=True), "2 °C", "3.6 °F"),
        (Amount(-0.01, "°C", decimals=1), "0.0 °C", "32.0 °F"),
        (Amount(0, "°C", quantity="setpoint_pipe_rail"), "off", "off"),
        (Amount(40, "°C", quantity="setpoint_pipe_rail"), "40 °C", "104 °F"),
        (Amount(10, "kWh/m²"), "10 kWh/m²", "0.929 kWh/ft²"),
        (Amount(12, "mol/m²"), "12 mol/m²", "12 mol/m²"),
    ],
)
def test_an_amount_is_in_the_readers_units(amount, metric, american):
    assert (TERMINAL.phrase(amount), AMERICAN.phrase(amount)) == (metric, american)


def test_no_number_has_an_exponent():
    assert [plain(value) for value in (1.13e-07, 2.5e9, 0.00125, 20.0)] == [
        "0",
        "2500000000",
        "0.00125",
        "20",
    ]
    assert rounded([1.13e-07, 0.5]) == ["0.000", "0.500"]


def test_a_noun_agrees_with_its_number():
    assert [Message("time.hours", count=count) for count in (1, 1.5, 1200)] == [
        "1 hour",
        "1.5 hours",
        "1,200 hours",
    ]


def test_users_text_is_never_a_template_nor_converted():
    text = "{1 + 1} {% raise %} 20 °C"
    assert AMERICAN.words(Message.joined(text, Message("common.off"))) == f"{text} off"


def test_only_a_terminal_shows_folders():
    files = [Path("/home/a/exports/north.csv"), File(r"C:\farm\book.xlsx:Sheet 1")]
    assert Reader("report").phrase(files) == "north.csv, book.xlsx:Sheet 1"
    assert TERMINAL.phrase(files[0]) == str(files[0])


def test_remedies_come_out_of_inner_messages_as_lines_except_on_a_page():
    setting = Setting(("files", "a b.csv", "columns", "T"), {"quantity": "temp_air", "cumulative": False})
    inner = Message("common.verbatim", setting, Allow("corrects"), text="Which?")
    message = copy.deepcopy(hc.InputError(Message.joined(inner, "Say."))).message
    assert message.remedies == (setting, Allow("corrects"))
    assert message.splitlines() == [
        "Which? Say.",
        '    files."a b.csv".columns."T" = { quantity = "temp_air", cumulative = false }',
    ]
    assert AMERICAN.words(message) == "Which? Say."
