import csv
import gzip
import io
import json
import random

import openpyxl
import pyarrow
import pytest
import yaml
from pyarrow import parquet

from fairseq_memdial.corpus.cleaning import tidy
from fairseq_memdial.corpus.formats.detect import read_files
from fairseq_memdial.corpus.formats.names import ReadOptions
from fairseq_memdial.errors import MemdialError

AB_BC = [("hi", "你好"), ("你好", "bye")]


def read(*paths, **options):
    dialogues = read_files({"train": paths}, ReadOptions(**options))
    return [(tidy(post), tidy(response)) for dialogue in dialogues for post, response in dialogue.pairs]


def write(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def chat(*turns, role="role", text="content"):
    return [{role: speaker, text: said} for speaker, said in turns]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "hi\t你好\n你好\tbye"),
        ("a.txt", "\ufeffhi\t你好\r\n\r\n \n你好\tbye\t\r\n\t\r\n"),
        ("a.tsv", "hi\t你好\r你好\tbye\r"),
        ("a.TSV", "Chats\t\n\nID\t Response \tPOST\n1\t你好\thi\nID\t Response \tPOST\n2\tbye\t你好\n"),
        ("a.tsv", '"hi"\t"你好"\n"你好"\t"bye"\n'),
        ("a.csv", "hi,你好\n你好,bye\n"),
        ("a.csv", "hi;你好\n你好;bye\n"),
        ("a.csv", "hi\t你好\n你好\tbye\n"),
        ("a.csv", 'sep=;\nQ;A;label\nhi; "你好";0\n你好;bye\n;;\n'),
        ("a.csv", "exported,2020\n\n问题,context,回答\nhi,x,你好\n你好,y,bye\n"),
        ("a.txt", "prompt|completion\nhi|你好\n你好|bye\n"),
        ("a.tsv.gz", gzip.compress("hi\t你好\n你好\tbye\n".encode(), mtime=0)),
        ("a.jsonl", '["hi", "你好", "bye"]\n'),
        ("a.json", '{"Query": "hi", "Reply": "你好"}\n\n{"context": ["hi", "你好"], "response": "bye"}\n'),
        ("a.jsonl", '[\n{"post": "hi", "response": "你好"},\n{"post": "你好", "response": "bye"}\n]'),
        ("a.json.gz", gzip.compress(b'\xef\xbb\xbf[["hi", "\\u4f60\\u597d", "bye"]]', mtime=0)),
        ("a", '{"version": 2, "data": [{"dialog": ["hi", "你好", "bye"]}]}'),
        ("a.json", json.dumps({"7": {"turns": chat(("A", "hi"), ("B", "你好"), ("A", "bye"), role="speaker")}})),
        ("a.txt", "hi __eou__ 你好 __eou__ bye __eou__\n"),
        ("a.txt", "text:your persona: shy\\nhi\tlabels:你好\ntext:你好\tlabels:bye\tepisode_done:True\n"),
        ("a.conv", "E\nM hi\nM 你好\nE\nM 你好\nM bye\n"),
        ("a.yml", "categories:\n- x\nconversations:\n- - hi\n  - 你好\n  - bye\n"),
    ],
)
def test_recognised_without_a_flag(tmp_path, name, content):
    assert read(write(tmp_path, name, content)) == AB_BC


def test_only_the_assistant_responds(tmp_path):
    turns = [("system", "be kind"), ("user", "a"), ("User", "b"), ("assistant", [{"type": "text", "text": "c"}])]
    messages = [*chat(*turns, ("user", "d")), {"role": "assistant", "tool_calls": []}]
    messages += chat(("tool", "42"), ("assistant", "e"), ("user", "f"))
    assert read(write(tmp_path, "a.jsonl", json.dumps({"messages": messages}))) == [("a b", "c"), ("d", "e")]
    shared = [{"conversations": chat(("gpt", "z"), ("human", "a"), ("gpt", "b"), role="from", text="value")}]
    assert read(write(tmp_path, "b.json", json.dumps(shared, indent=1))) == [("a", "b")]


def test_a_file_of_splits_supplies_those_not_given(tmp_path):
    splits = write(tmp_path, "a.json", json.dumps({"dev": [["v", "1"]], "train": [["t", "2"]], "test": [["e", "3"]]}))
    other = write(tmp_path, "b.tsv", "o\t4\n")
    found = {split: pairs for pairs, split in read_files({"train": [splits], "test": [other]}, ReadOptions())}
    assert found == {"train": [("t", "2")], "valid": [("v", "1")], "test": [("o", "4")]}


def test_parallel_files(tmp_path):
    posts, responses = write(tmp_path, "s.post", "hi\n\n你好\n\n"), write(tmp_path, "s.response", "你好\n\nbye")
    assert read(posts, responses) == read(responses) == read(tmp_path / "s") == AB_BC
    assert read(posts.rename(tmp_path / "x"), responses.rename(tmp_path / "y"), format="parallel") == AB_BC


def test_workbooks(tmp_path):
    rows = [["Chats"], [], [None, "Question", "Answer"], [None, 7, "007"], [None, 1.5, True]]
    path = workbook(tmp_path / "a.XLSX", notes=[["read", "me"]], chats=rows)
    assert read(path) == [("7", "007"), ("1.5", "TRUE")]
    assert read(path, sheet="notes") == [("read", "me")]
    with pytest.raises(MemdialError, match="one, two could all hold pairs"):
        read(workbook(tmp_path / "b.xlsx", one=rows, two=rows))


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    rows = [["Chats"], ["post", "response"], [], ["hi", "hello"], [None, "hey"], ["bye", "see you"], ["ciao"]]
    path = workbook(tmp_path / "a.xlsx", chats=rows)
    book = openpyxl.load_workbook(path)
    for cells in ("A1:B1", "A2:A3", "B2:B3", "A4:A5", "B6:B9", "F4:F5"):
        book["chats"].merge_cells(cells)
    book.save(path)
    assert read(path) == [("hi", "hello"), ("hi", "hey"), ("bye", "see you"), ("ciao", "see you")]


def test_options_override(tmp_path):
    path = write(tmp_path, "a.txt", "n;r;p\n1;你好;hi\n2;bye;你好\n".encode("gb18030"))
    assert read(path, encoding="gb18030", post_column="P", response_column="r") == AB_BC
    assert read(path, encoding="gb18030", format="csv", post_column="3", response_column="2")[1:] == AB_BC
    assert read(write(tmp_path, "b.txt", "\ufeffhi\t你好".encode("utf-16-le")), encoding="utf-16") == AB_BC[:1]
    assert read(write(tmp_path, "c.tsv", "post\tresponse\n"), no_header=True) == [("post", "response")]
    assert read(write(tmp_path, "d.csv", '"a,b\n'), quoting="none", separator=",") == [('"a', "b")]


@pytest.mark.parametrize(
    "pairs",
    [
        [("NA", "007"), ("null", "1.50"), ("no", "=1+1")],
        [('"unclosed', "a"), ("b", "c"), ('closed"', "d")],
        [('"Hi" she said', "a"), ("b", '"whole"')],
        [('"whole"', "a"), ("b", "c")],
    ],
)
def test_text_in_a_tsv_stays_text(tmp_path, pairs):
    assert read(write(tmp_path, "a.tsv", "".join(f"{post}\t{response}\n" for post, response in pairs))) == pairs


def test_stray_line_breaks_and_half_emoji_stay_inside_their_pair(tmp_path):
    assert read(write(tmp_path, "a.tsv", "a\rb\tc\u2028d\ne\0\tf\n")) == [("a b", "c d"), ("e", "f")]
    assert read(write(tmp_path, "a.jsonl", '["a\\ud83d", 1.50]\n["b", null]')) == [("a\ufffd", "1.50"), ("b", "")]


@pytest.mark.parametrize("seed", range(25))
def test_any_text_comes_back_from_any_writer(tmp_path, seed):
    rng = random.Random(seed)
    bits = ["NA", "007", '"', "'", ",", ";", "|", "\t", "\n", " ", "\\", "你好", "é", "😀", "no", ": ", "#", "{", "-"]
    pairs = [
        tuple("x" + "".join(rng.choices(bits, k=rng.randrange(6))) for _ in "pr") for _ in range(rng.randint(3, 30))
    ]
    pairs.append(('"quoted" first', "y"))
    rows = [("post", "response"), *pairs]
    records = [dict(zip(rows[0], pair, strict=True)) for pair in pairs]
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet")
    files = [
        write(tmp_path, "a.csv", table(rows, delimiter=rng.choice(",;"), quoting=quoting)),
        write(tmp_path, "a.tsv", table(rows[rng.randrange(2) :], delimiter="\t", quoting=quoting)),
        write(tmp_path, "a.jsonl", "\n".join(json.dumps(record, ensure_ascii=seed % 2) for record in records)),
        write(tmp_path, "a.json", json.dumps(pairs, ensure_ascii=seed % 2, indent=rng.choice([None, 2]))),
        write(tmp_path, "a.yaml", yaml.safe_dump({"conversations": [list(pair) for pair in pairs]})),
        workbook(tmp_path / "a.xlsx", chats=rows),
        tmp_path / "a.parquet",
    ]
    for file in files:
        assert read(file) == [(tidy(post), tidy(response)) for post, response in pairs], file.name


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", "", "a.tsv: the file is empty"),
        ("a.json", "\n \n", "a.json: the file is empty"),
        ("a.tsv", "post\tresponse\n", "a.tsv: there are no train pairs"),
        ("a.txt", "Well, hello\nYes, hi\n", "a.txt, line 1: one column"),
        ("a.csv", "hello\nhi\n", "a.csv, line 1: the table has one column"),
        ("a.tsv", "a\tb\n\nc\nd\te\n", "a.tsv, line 3: only 1 of 2 cells"),
        ("a.tsv", "a\tb\nc\td\te\nf\tg\n", "a.tsv, line 2: 3 cells where the table has 2"),
        ("a.tsv", "x\ty\tz\nx\ty\tz\n", "a.tsv, line 1: 3 columns .* --post-column"),
        ("a.csv", "text,label\nhi,0\n", "a.csv, line 1: this may be a header"),
        ("a.csv", "question,query,answer\nx,y,z\n", "a.csv, line 1: the post could be 'question' or 'query'"),
        ("a.csv", "x,y;z\nx,y;z\n", "a.csv, line 1: both ',' and ';'"),
        ("a.tsv", "hi\tyo\nquestion\tanswer\n", "a.tsv, line 2: this looks like the header"),
        ("a.csv", 'q,a\nx,y\n"x,y\nx,y\n', "a.csv, line 3: a cell opens with a quote"),
        ("a.jsonl", '["a", "b"]\n\n["a", "b\n["c", "d"]', "a.jsonl, line 3: broken JSON"),
        ("a.jsonl", '{"x": 1}\n{"x": 2}', "a.jsonl, line 1: no post and response, .* fields x"),
        ("a.json", '[\n["a", "b"],\n["a" "b"]\n]', "a.json, line 3: broken JSON"),
        ("a.json", '[\n["a", "b"],\n', "a.json, line 2: broken JSON"),
        ("a.json", '[\n["a", "b"]]\n[["c", "d"]]', "a.json, line 3: broken JSON"),
        ("a.json", '{"train": [["a", "b"]], "hard": [["c", "d"]]}', "the list 'hard' is not one of the splits"),
        ("a.json", json.dumps(chat(("user", "a"), ("critic", "b"))), "a.json, line 1: the role 'critic'"),
        ("a.json", "[" * 5000, "a.json, line 1"),
        ("a.yml", "conversations:\n- - a\n - b\n", "a.yml, line 3: broken YAML"),
        ("a.conv", "E\nM a\nb\n", "a.conv, line 3: expected E"),
        ("a.xlsx", "text", "a.xlsx: this is not a readable workbook"),
        ("a.parquet", "text", "a.parquet: this is not a readable Parquet file"),
        ("a.tsv.gz", gzip.compress(b"a\tb\n" * 99, mtime=0)[:-9], "a.tsv.gz: this is not a whole gzip file"),
        ("a.tsv", "a\tb\n".encode("utf-16"), "a.tsv, line 1: the text is not utf-8.* utf-16"),
        ("a.tsv", b"a\tb\n" * 90_000 + "你\t好\n".encode("gb18030"), "a.tsv, line 90001: .* --encoding .gb18030"),
        (
            "a.json",
            b"[\n" + b'["a","b"],\n' * 40_000 + '["你"]]'.encode("gb18030"),
            "a.json, line 40002: .* --encoding",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_name_file_line_and_cause(tmp_path, name, content, expected):
    with pytest.raises(MemdialError, match=expected):
        read(write(tmp_path, name, content))


def test_misaligned_files(tmp_path):
    write(tmp_path, "s.tgt", "1\n2\n\n")
    with pytest.raises(MemdialError, match=r"s.src, line 3: misaligned: this file has 3 lines, and .*s.tgt has 2"):
        read(write(tmp_path, "s.src", "a\nb\nc\n"))
