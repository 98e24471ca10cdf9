"""Files as people and spreadsheets save them: the clean result, or a message with the cause."""

import io
import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from rarefit import ValueDifferenceEncoder
from tests import samples
from tests.reading import CONTAINERS, ESTIMATORS, encoder, output, partitioned

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

AMOUNTS = np.random.default_rng(0).uniform(1000, 9000, 200).round(2).tolist()
DAYS = pd.date_range("2024-01-13 08:30", periods=200, freq="25h")


def amounts(form, marks=",."):
    return [form.format(amount).translate(str.maketrans(",.", marks)) for amount in AMOUNTS]


NUMBERS = {
    "plain": amounts("{}"),
    "decimal comma": amounts("{}", ".,"),
    "thousands": amounts("{:,.0f}"),
    "German": amounts("{:,.2f}", ".,"),
    "French": amounts("{:,.2f} €", "\u202f,"),
    "Swiss": amounts("CHF {:,.2f}", "'."),
    "dollars": amounts("-${:,.2f}"),
    "accounts": amounts("({:,.2f})"),
    "percent": amounts("{:.0f}%"),
    "padded": amounts("{:6.0f}"),
    "exponent": amounts("{:e}"),
}
ODD_CELLS = {
    "?": [*amounts("{}"), "?"],
    "n/a": [*amounts("{:.0f}"), *["n/a"] * 500],
    "-": ["1", "2", "-"] * 50,
    "#DIV/0!": [*amounts("{}"), "#DIV/0!", None],
    "refused": [*amounts("{:.0f}"), *["refused"] * 100],
    "12O": [*map(str, range(5000)), "12O"],
}
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y"]
DATE_FORMS += ["%Y-%m-%dT%H:%M:%S.%f+01:00", "%a, %d %b %Y %H:%M:%S GMT", "%Y-%m", "%H:%M"]
CATEGORIES = {
    "postcodes": [f"{n:05}" for n in range(1000, 1100)] * 2 + [None],
    "signed codes": ["-1", "1", "2"] * 20,
    "whole floats": ["1.0", "2.0"] * 20,
    "doors": ["2", "3", "4", "5more"] * 20,
    "bands": ["18-24", "25-34", "65+", "?"] * 20,
    "months": ["jan", "may", "dec"] * 20,
    "only marks": ["+", "-", "?"] * 20,
    "ids": [f"{n * 7919:x}" for n in range(3000)],
    "tickets": [f"PC {n}" if n % 4 == 0 else str(n) for n in range(200)],
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("form", NUMBERS)
def test_numbers_as_text_are_refused(form, container):
    with pytest.raises(ValueError, match=r"Column ('c'|0) holds numbers as text.*Convert") as error:
        encoder(CONTAINERS[container](NUMBERS[form]))
    assert any(repr(cell) in str(error.value) for cell in NUMBERS[form])


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("cell", ODD_CELLS)
def test_the_cell_that_made_numbers_text_is_shown(cell, container):
    with pytest.raises(ValueError, match=f"numbers as text.*{re.escape(repr(cell))}.*na_values"):
        encoder(CONTAINERS[container](ODD_CELLS[cell]))


@pytest.mark.parametrize("form", DATE_FORMS)
def test_dates_as_text_are_refused(form):
    with pytest.raises(ValueError, match=r"'c' holds dates or times as text.*to_datetime"):
        encoder(pd.DataFrame({"c": [*DAYS.strftime(form), "?", None]}))


@pytest.mark.parametrize("kind", CATEGORIES)
def test_real_categories_stay(kind):
    assert encoder(pd.DataFrame({"c": CATEGORIES[kind]})).is_categorical_.all()


@pytest.mark.parametrize("cells", [NUMBERS["plain"], ODD_CELLS["?"], list(DAYS.astype(str))])
def test_the_user_can_settle_it(cells):
    frame = pd.DataFrame({"c": cells})
    for marked in (frame.astype("category"), pl.from_pandas(frame).cast(pl.Categorical)):
        assert encoder(marked).is_categorical_.all()
    assert encoder(frame, categorical_features=["c"]).transform(frame).shape == frame.shape


@pytest.mark.parametrize("n_partitions", [1, 3, 40])
def test_partitions_do_not_change_the_verdict(n_partitions):
    def fit(cells):
        return encoder(dd.from_pandas(pd.DataFrame({"c": cells}), npartitions=n_partitions))

    assert fit(["1.5"] * 20 + ["small", "large"] * 50).is_categorical_.all()
    with pytest.raises(ValueError, match=r"numbers as text.*'\?'"):
        fit(["7", "8"] * 50 + ["?"] * 5)


def test_a_cell_is_shown_when_only_its_partition_is_text():
    parts = pd.DataFrame({"c": AMOUNTS}), pd.DataFrame({"c": ["1.5", "?"]})
    with pytest.raises(ValueError, match=r"'c' mixes numbers and text, such as '\?'"):
        encoder(partitioned(*parts))


X, y = samples.customers(300)
SHEET = X.assign(spend=(X.spend * 100).round(2), label=np.array(["stay", "churn"])[y])
CLEAN = SHEET.to_csv(index=False)
READERS = {
    "pandas": lambda text: pd.read_csv(io.StringIO(text)),
    "polars": lambda text: pl.read_csv(text.encode(), infer_schema_length=None),
}


def changed(column, change):
    """The file, with a change to every third cell of a column."""
    cells = [change(cell) if row % 3 == 0 else cell for row, cell in enumerate(SHEET[column])]
    return SHEET.assign(**{column: cells}).to_csv(index=False)


def fit_file(Estimator, frame):
    *names, label = frame.columns
    return Estimator().fit(frame[names], frame[label]), frame[names]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("True", "TRUE").replace("False", "false"),
        "\ufeff" + CLEAN,
    ],
    ids=["crlf", "booleans", "bom"],
)
def test_harmless_variants_give_the_clean_result(reader, text):
    found = output(*fit_file(ValueDifferenceEncoder, READERS[reader](text)))
    assert_allclose(found, output(*fit_file(ValueDifferenceEncoder, SHEET)), atol=1e-9)


FAULTY_FILES = {
    "numbers as text.*thousands": changed("spend", "{:,.2f}".format),
    r"numbers as text.*'\?'": SHEET.to_csv(index=False, na_rep="?"),
    "'spend'.*title rows": "Customers,,,,,\n" + CLEAN,
    "blank rows": CLEAN + ",,,,,\n" * 2,
    r"\['STAY', 'stay'\]": changed("label", lambda label: label.replace("stay", "STAY")),
}


@pytest.mark.parametrize("Estimator", ESTIMATORS)
@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("cause", FAULTY_FILES)
def test_a_faulty_file_gets_its_cause(Estimator, reader, cause):
    with pytest.raises(ValueError, match=cause):
        fit_file(Estimator, READERS[reader](FAULTY_FILES[cause]))


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("separator", ";\t|")
def test_whole_lines_in_one_column(reader, separator):
    frame = READERS[reader](X.to_csv(index=False, sep=separator))
    with pytest.raises(ValueError, match=f"whole lines.*{re.escape(repr(separator))} as its sep"):
        encoder(frame)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("change", [str.upper, " {} ".format])
def test_several_spellings_in_training_get_a_warning(reader, change):
    with pytest.warns(UserWarning, match=f"'plan'.*case, padding.*{change('basic')!r}"):
        fit_file(ValueDifferenceEncoder, READERS[reader](changed("plan", change)))


def test_a_padded_name_is_shown():
    with pytest.raises(ValueError, match="' plan' differs from 'plan' only in case, padding"):
        encoder(X).transform(X.rename(columns={"plan": " plan"}))


@pytest.mark.parametrize("Estimator", ESTIMATORS)
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_labels_that_differ_in_spelling(Estimator, container):
    with pytest.raises(ValueError, match=r"\['Yes', 'yes', 'yes '\]"):
        Estimator().fit(X, container(["no", "no", "no", "Yes", "yes", "yes "] * 50))


def test_label_spellings_are_compared_across_partitions():
    with pytest.raises(ValueError, match=r"\['Yes', 'yes'\]"):
        ValueDifferenceEncoder().fit(dd.from_pandas(X, 2), ["no", "Yes"] * 75 + ["no", "yes"] * 75)


@pytest.mark.parametrize(
    "labels", [np.ma.array(y, mask=np.arange(300) == 7), ["a", "b", np.nan] * 100]
)
def test_hidden_gaps_in_the_labels(labels):
    with pytest.raises(ValueError, match="y has missing values"):
        ValueDifferenceEncoder().fit(X, labels)
