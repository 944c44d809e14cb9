"""CSV as Excel saves it around the world."""

from dataclasses import replace

import pytest
from pydantic import ValidationError

from leadtime.errors import Unsupported
from tests.service.tables.support import as_trained_on, columns, read, refusal

FILES = [
    ("cp932", "日付,店舗,売上", ["東京", "大阪", "ソウル①"]),
    ("cp932", "date,item,units", ["りんご", "緑茶"]),
    ("cp1250", "data;sklep;sprzedaż", ["Łódź", "Kraków", "Gdańsk"]),
    ("cp1250", "date;store;units", ["Białystok"]),
    ("cp1251", "дата;магазин;продажи", ["Москва"]),
    ("gb18030", "日期,门店,销量", ["北京", "上海"]),
    ("cp949", "날짜,매장,판매", ["서울"]),
    ("cp1252", "Woche;Filiale;Umsätze", ["Köln", "München"]),
    ("cp1252", "fecha;año;ventas", ["Málaga", "A Coruña"]),
    ("cp1252", "data;negozio;quantità", ["Forlì", "Cantù"]),
    ("cp1252", "date;store;units", ["Geneviève"]),
    ("cp1252", "date;store;units", ["Ibáñez", "Málaga"]),
    ("cp1252", "date,shop,price £", ["Macy’s"]),
    ("cp1252", "date,shop,temp °C", ["café"]),
    ("utf-8", "date,shop,units", ["é"]),
    ("utf-8-sig", "date,shop,units", ["東京"]),
    ("utf-16", "日付\t店舗\t売上", ["東京"]),
]


def text_of(header, names, rows=200):
    delimiter = next(mark for mark in ",;\t" if mark in header)
    lines = [f"2024-01-{n % 28 + 1:02}{delimiter}{names[n % len(names)]}{delimiter}{n}" for n in range(rows)]
    return "\r\n".join([header, *lines, ""])


@pytest.mark.parametrize(("encoding", "header", "names"), FILES)
def test_the_text_and_the_encodings_name(encoding, header, names):
    text = text_of(header, names)
    result = read(text.encode(encoding))
    assert result.table.column_names == header.replace(";", ",").replace("\t", ",").split(",")
    assert result.table.column(1).to_pylist()[: len(names)] == names
    assert result.conventions["encoding"] == encoding


def test_pounds_are_not_polish_letters():
    assert columns(("date,price\n" + "2024-01-01,£12.50\n" * 99).encode("cp1252"))["price"] == [12.5] * 99


@pytest.mark.parametrize("encoding", ["windows-1254", "cp850", "utf-16-le", "macroman"])
def test_the_option_overrides(encoding):
    assert columns("shop,n\nÇorum,1\n".encode(encoding), encoding=encoding)["shop"] == ["Çorum"]


def test_a_version_reads_one_row_as_it_read_its_training_file():
    trained = as_trained_on("shop,n\nMuğla,1\nŞile,2\n".encode("cp1254"), encoding="cp1254")
    for encoding in ("cp1254", "utf-8"):
        assert columns("shop,n\nMuğla,1\n".encode(encoding), expected=trained)["shop"] == ["Muğla"]


def test_a_version_of_the_first_release_reads_files_as_it_did():
    trained = as_trained_on("shop,n\na,1.5\n")
    trained = replace(trained, conventions={k: v for k, v in trained.conventions.items() if k != "encoding"})
    assert columns("shop,n\nŁódź,60.5K\n".encode("cp1250"), expected=trained) == {
        "shop": ["£ódŸ"],
        "n": [60.5],
    }


def test_what_is_not_in_the_encoding_is_refused():
    assert "encoding=" in refusal("shop,n\nKöln,1\n".encode("cp1252"), encoding="utf-8")
    assert "caf" in refusal(("shop,n\n" + "Köln,1\n" * 99_000).encode() + b"caf\xe9,2\n")
    with pytest.raises(Unsupported, match="encoding=utf-16-le"):
        read("a,b\n1,2\n".encode("utf-16-le"))
    with pytest.raises(ValidationError, match="windows-1250"):
        read("a\n1\n", encoding="zip")
