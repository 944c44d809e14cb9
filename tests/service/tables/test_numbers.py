import pytest

from tests.service.tables.support import as_trained_on, codes, column_file, columns, read, refusal, values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2", "-0,25"], [1.5, 2, -0.25]),
        (["1,234.5", "12,000,000", "7"], [1234.5, 12_000_000, 7]),
        (["1.234,5", "1.234", "7"], [1234.5, 1234, 7]),
        (["1.234.567", "1.234"], [1_234_567, 1234]),
        (["1 234,5", "1\u00a0000", "2\u202f000,25"], [1234.5, 1000, 2000.25]),
        (["1'234.50", "12’000"], [1234.5, 12_000]),
        (["12,34,567.5", "1,000"], [1_234_567.5, 1000]),
        (["1,234", "999", "12,500"], [1234, 999, 12_500]),
        (["$1,234", "$2,000"], [1234, 2000]),
        (["-$5.25", "$-1", "$ 3", "($2.50)", "$(4)"], [-5.25, -1, 3, -2.5, -4]),
        (["9,99 €", "€1,5", "EUR 3", "4 EUR"], [9.99, 1.5, 3, 4]),
        (["7.3%", "-12 %", "(5%)", "1e2%"], [0.073, -0.12, -0.05, 1]),
        (["(12)", "12-", "−3", "+4"], [-12, -12, -3, 4]),
        (["1.5E+03", "2e-2", ".5", "5."], [1500, 0.02, 0.5, 5]),
        (["1,5E+03", "2"], [1500, 2]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["37.774", "37.765"], [37.774, 37.765]),
        ([" 1 ", "2\t"], [1, 2]),
        (["007.5", "010"], [7.5, 10]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    assert values(cells) == expected


@pytest.mark.parametrize(
    "marker", ["", " ", "NA", "n/a", "#N/A", "NaN", "null", "None", "-", ".", "..", "?", "#DIV/0!"]
)
@pytest.mark.parametrize("numbers", [[1, 2], [1.5, 2.25]])
def test_missing_values_among_numbers(marker, numbers):
    assert values([marker, *numbers]) == [None, *numbers]


@pytest.mark.parametrize(
    "cells",
    [["007", "7", "NA"], ["NA", "US", "None", "Nan"], ["<=50K", ">50K"], ["0x1F", "0x20"], ["1" * 25, "2"]],
)
def test_ids_keep_their_spelling(cells):
    assert values(cells) == cells


def test_a_leading_zero_far_down_the_column_is_seen():
    cells = [*map(str, range(1, 5000)), "007"]
    assert values(cells) == cells


def test_a_column_of_words_loses_only_markers_that_are_nobodys_id():
    assert values(["NA", "N/A", "NULL", "", "-"]) == [None] * 5
    assert values(["US", "NA", "N/A", "NULL", "", "-"]) == ["US", "NA", None, None, None, "-"]
    assert values(["US", "N/A", "NULL"], type=["x:category"]) == ["US", "N/A", "NULL"]


def test_the_users_own_marker_matches_by_value():
    assert values(["-200", "-200,0", "2,6"], ";", missing=["-200"]) == [None, None, 2.6]
    assert values(["1.5", "-200.0", "closed"], missing=["-200", "closed"]) == [1.5, None, None]
    assert columns({"data": [{"x": -200}, {"x": 1}]}, missing=["-200"]) == {"x": [None, 1]}


@pytest.mark.parametrize("good", ["12", "1.5", "$3"])
@pytest.mark.parametrize("place", [0, 3, 400])
def test_a_stray_word_is_refused_with_its_row_and_cell(good, place):
    cells = [good] * 500
    cells[place] = "about 7"
    message = refusal("A title\n\n" + column_file(cells))
    assert "'x'" in message
    assert "'about 7'" in message
    assert f"row {place + 4}," in message
    assert "type=x:category" in message


def test_a_column_that_is_mostly_words_is_categories():
    assert values(["0", "a", "0", "b", "0"]) == ["0", "a", "0", "b", "0"]


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999"])
def test_infinity_is_refused(cell):
    assert "finite" in refusal(column_file(["1.5", cell]))
    assert values(["1.5", cell], missing=[cell]) == [1.5, None]


@pytest.mark.parametrize(
    ("cells", "delimiter"), [(["1,234", "2,345"], ","), (["1.234", "12"], ";"), (["1,234"], "\t")]
)
def test_an_open_decimal_mark_is_refused_and_the_option_settles_it(cells, delimiter):
    assert "decimal=comma" in refusal(column_file(cells, delimiter))
    read_as = {values(cells, delimiter, decimal=mark)[0] for mark in ("comma", "point")}
    assert read_as == {1234, 1.234}


def test_other_columns_settle_the_decimal_mark():
    assert columns("a;b\n1.234;2,5\n")["a"] == [1234]
    assert columns("a;b\n1.234;2.5\n")["a"] == [1.234]
    assert columns("day\ta\n2024-01-31\t1.234\n")["a"] == [1.234]
    assert "decimal=" in refusal("day\ta\n31.01.2024\t1.234\n")
    assert "decimal=" in refusal("a;b;c\n1.234;2.5;2,5\n")


def test_two_decimal_marks_in_a_column_are_refused():
    assert "'2.5'" in refusal(column_file(["1,5", "2.5"], ";"))
    assert "'2.5'" in refusal(column_file(["2.5"]), decimal="comma")


def test_a_unit_beside_each_number_does_not_make_categories():
    result = read(column_file(["9.5 kg", "10 kg"]))
    assert result.table["x"].to_pylist() == [9.5, 10]
    assert codes(result) == ["unit_dropped"]
    assert "another unit" in refusal(column_file([f"{n}.5{'gl'[n % 2]}" for n in range(1, 30)]))
    assert values(["12 oz", "16 oz"]) == ["12 oz", "16 oz"]


@pytest.mark.parametrize(
    "cells", [["true", "false"], ["TRUE", "False"], ["Yes", "no"], ["Y", "N"], ["t", "f"], ["WAHR", "FALSCH"]]
)
def test_booleans(cells):
    assert values([*cells, "NA"]) == [True, False, None]


@pytest.mark.parametrize(
    "cells", [["F", "M"], ["F", "F"], ["NO", "SE"], ["NO", "NO"], ["yes", "maybe", "no"]]
)
def test_words_that_only_look_like_booleans(cells):
    assert values(cells) == cells


def test_a_declared_type():
    assert values(["007", "8"], type=["x:number"]) == [7, 8]
    assert values(["1.0", "2.50"], type=["x:category"]) == ["1.0", "2.50"]
    assert "'red'" in refusal(column_file(["red"]), type=["x:number"])
    assert "'y'" in refusal(column_file(["1"]), type=["y:number"])


def test_one_row_is_read_as_the_training_file_was():
    trained = "day;store;size;units;rate;open\n31/01/2024;007;N/A;1.234,5;0,5;Y\n01/02/2024;8;S;-200;1,25;N\n"
    expected = as_trained_on(trained, missing=["-200"])
    later = "Day ;store;size;units;rate;open;note\n03/04/2024;8;N/A;1.234;-200;N;1,2.3\n"
    row = read(later, expected).table.to_pylist()[0]
    assert row.pop("Day").isoformat() == "2024-04-03"
    assert row == {"store": "8", "size": None, "units": 1234, "rate": None, "open": False, "note": "1,2.3"}


def test_a_clean_file_is_not_read_by_the_training_files_conventions():
    expected = as_trained_on("a;b\n1.234,5;x\n")
    assert columns("a,b\n1.234,x\n", expected=expected)["a"] == [1.234]
    assert columns("a;b\n1.25;x\n", expected=expected)["a"] == [1.25]


def test_the_training_files_point_says_nothing_of_a_file_with_semicolons():
    expected = as_trained_on('a,b\n"1,234.5",x\n')
    assert columns('a,b\n"1,234",x\n', expected=expected)["a"] == [1234]
    assert "decimal=" in refusal("a;b\n1,234;x\n", expected=expected)


@pytest.mark.parametrize("cells", [["1.5", "<0.5", "<0.1"], ["0", *(f"{n}.5 kg" for n in range(20))]])
def test_quantities_that_are_mostly_not_plain_numbers_do_not_pass_for_categories(cells):
    assert "type=x:category" in refusal(column_file(cells))


@pytest.mark.parametrize(
    ("cells", "is_noticed"),
    [
        ("2.6 -200 1.9 -200 -200 11", True),
        ("35 -999 -4 -999 -999", True),
        ("250 -200 -150 -200 -200 90", False),  # prices at a floor, with others near it
        ("1 -1 2 -1 -1", False),  # returns
    ],
)
def test_a_number_that_seems_to_stand_for_no_value_is_noticed(cells, is_noticed):
    text = "n,level\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells.split()))
    assert [f"missing={cells.split()[1]}." in one.message for one in read(text).warnings] == [
        True
    ] * is_noticed
    assert not read(text, missing=[cells.split()[1]]).warnings
