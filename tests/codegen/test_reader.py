"""Files as people save them, broken YAML and the limits."""

import codecs
import re

import pytest

from codegen.reader import MAX_ALIASES, MAX_BYTES, MAX_DEPTH

SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "chinese comments": lambda text: text.replace("\n", "  # 算子\n").encode(),
    "gbk comments": lambda text: text.replace("\n", "  # 算子聟\n").encode("gbk"),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "flush lists": lambda text: re.sub(r"(?m)^  ", "", text).encode(),
    "deeper indentation": lambda text: re.sub(r"(?m)^  ", " " * 8, text).encode(),
    "quoted": lambda text: re.sub(r"func: (.*)", r'func: "\1"', text).encode(),
    "folded": lambda text: re.sub(r"func: (.*) ->", r"func: >\n      \1\n      ->", text).encode(),
    "document markers": lambda text: f"---\n{text}...\n---\n".encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_the_output_does_not_depend_on_how_the_file_was_saved(generated, sample_yaml, save):
    text = sample_yaml.read_text()
    assert generated(save(text)) == generated(text.encode())


def test_anchors_and_merges(generated):
    plain = """\
        custom:
          - {func: "f(Tensor x) -> Tensor", op_api: all_version, device_check: NoCheck}
          - {func: "g(Tensor x) -> Tensor", op_api: all_version, device_check: NoCheck}
        """
    shared = """\
        custom:
          - &f {func: "f(Tensor x) -> Tensor", op_api: &v all_version, device_check: NoCheck}
          - {<<: *f, func: "g(Tensor x) -> Tensor", op_api: *v}
        """
    assert generated(shared) == generated(plain)


@pytest.mark.parametrize(
    ("content", "start"),
    [
        (b"custom:\n  - func: f\n   op_api: x\n", "3: broken YAML: "),
        (b"custom:\r\n\t- func: f\r\n", "2: broken YAML: indent with spaces, not tabs"),
        (b"custom:\n  - op_api: [v2.1, newest\n", "2: broken YAML: "),
        (b"custom:\n\n  - \x00\n", "3: broken YAML: the control character '\\x00'"),
        (b"custom: *nowhere\n", "1: broken YAML: no complete anchor '&nowhere'"),
        (b"custom: &loop [*loop]\n", "1: broken YAML: no complete anchor '&loop'"),
        (b"custom:\n---\nofficial:\n", "3: a second YAML document"),
        (b"custom:\ncustom:\n", "2: duplicate key 'custom' (first on line 1)"),
        (b"custom:\n  - [a]: b\n", "2: a key must be text"),
        (b"custom: !!python/object/apply:os.getcwd []\n", "1: YAML tags are not allowed"),
        ("custom:\n  - func: 算子\n".encode("gbk"), "2: this text is not valid UTF-8"),
    ],
)
def test_broken_yaml(refusal, content, start):
    assert refusal(content).startswith(f"f.yaml:{start}")


@pytest.mark.parametrize(
    ("plain", "pasted", "hint"),
    [
        ("func: ", "func:\u00a0", "U+00A0 NO-BREAK SPACE"),
        ("func: ", "func\uff1a", "U+FF1A FULLWIDTH COLON"),
        ("self, ", "self\uff0c", "U+FF0C FULLWIDTH COMMA"),
        ("(Tensor", "\uff08Tensor", "U+FF08 FULLWIDTH LEFT PARENTHESIS"),
        ("all_version", "```yaml\nall_version", "remove the Markdown fence"),
    ],
)
def test_a_pasted_look_alike_is_named(refusal, sample_yaml, plain, pasted, hint):
    assert hint in refusal(sample_yaml.read_text().replace(plain, pasted, 1))


def test_a_file_at_every_limit_is_read(generated):
    deepest = b"[" * (MAX_DEPTH - 2) + b"]" * (MAX_DEPTH - 2)
    content = b"tocpu:\n- &a " + deepest + b"\n" + b"- *a\n" * MAX_ALIASES
    assert generated(content.ljust(MAX_BYTES, b"#")) == generated(b"")


def test_a_file_past_the_size_limit(refusal):
    assert refusal(b"#" * (MAX_BYTES + 1)) == "f.yaml:1: the file is larger than the limit of 2 MiB"


@pytest.mark.parametrize("depth", [MAX_DEPTH, 1_000_000])
def test_a_file_past_the_depth_limit(refusal, depth):
    error = refusal(b"tocpu:\n" + b"- " * depth)
    assert error == "f.yaml:2: nested deeper than the limit of 16 levels"


def test_a_file_past_the_alias_limit(refusal):
    error = refusal(b"tocpu:\n- &a x\n" + b"- *a\n" * (MAX_ALIASES + 1))
    assert error == "f.yaml:2003: more than the limit of 2000 aliases"


def test_aliases_that_multiply(refusal):
    levels = [f"- &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(30)]
    error = refusal("\n".join(["tocpu:", "- &a0 x", *levels]))
    assert error.startswith("f.yaml:8: with its aliases written out, the file is larger")
