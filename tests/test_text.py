"""Text that reads the same to a person is cleaned alike, and different claims keep different keys."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saan.content.keys import claim_key
from saan.content.text import claim_of, clean_text

CLAIM = "Whale stuck in the harbour lock"


def bold(text):
    return "".join(chr(0x1D5EE + ord(c) - ord("a")) if c.islower() else c for c in text)


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("RT @a_b: Shark &amp; street http://t.co/x\n#sandy", "Shark & street #sandy"),
        ("write to me@example.com", "write to me@example.com"),
        ("看这个http://t.cn/abc真的假的", "看这个 真的假的"),
        ("@小明: 你好", "你好"),
        ("@都市快报杭州大桥今天塌了", "都市快报杭州大桥今天塌了"),
        ("@cnn杭州大桥今天塌了", "杭州大桥今天塌了"),
        ("杭州大桥今天塌了请大家绕行 @杭州身边的新鲜事", "杭州大桥今天塌了请大家绕行"),
        ("@ann@social.example @bo-b.bsky.social look", "look"),
        (
            '<p>One <a href="https://a.example/t">#<span>two</span></a></p><p>3 &lt; 4<br>5</p>',
            "One #two 3 < 4 5",
        ),
        ("x<y and y>z <3 <sarcasm>", "x<y and y>z <3 <sarcasm>"),
        ("<b>a</b> <![b <!-- c", "a <![b <!-- c"),
        (bold(CLAIM), CLAIM),
        ("ᴡʜᴀʟᴇ ⓘⓝ 🅻🅾🅲🅺 ｎｏｗ", "whale in LOCK now"),
        ("wh\u200bal\u00ade s\u0332t\u200duck", "whale stuck"),
        ("10² m… 👩\u200d🚒 Ⓜ\ufe0f", "10² m… 👩\u200d🚒 Ⓜ\ufe0f"),
        *((text.encode().decode("latin-1"), text) for text in ("Un café, voilà", "Café shut 😅")),
    ],
)
def test_cleaning_keeps_the_words_and_drops_the_source(text, cleaned):
    assert clean_text(text) == cleaned


@pytest.mark.parametrize(
    "form",
    ["RT @a: {}", "RT @a {}", "@a: {}", "@a @b {}", "{} via @a", "{}! @a @b", "{} http://t.co/x @a"],
)
def test_a_source_or_an_addressee_is_no_part_of_the_claim(form):
    assert claim_of(form.format(CLAIM)) == claim_of(CLAIM) == claim_key(CLAIM)


@pytest.mark.parametrize(
    "form",
    [
        "@{} has died",
        "RT @a: @{} has died in a crash at home",
        "@{} HAS DIED IN A CRASH AT HOME",
        "BREAKING: @{}, 54, has died at home",
        "Police have just arrested @{}",
        "#RIP @{}",
        "@{} 今天去世了",
    ],
)
def test_claims_about_different_users_differ_but_models_read_no_name(form):
    first, second = form.format("first"), form.format("second")
    assert claim_of(first) != claim_of(second)
    assert claim_of(first) == claim_of(f"RT @b: {first}")
    assert clean_text(first) == clean_text(second)


@given(
    st.lists(st.sampled_from(["<p>", "</a>", "<a x='", "<![", "&#", "@", " ", "中"]) | st.text(max_size=4))
)
def test_any_text_is_cleaned_and_has_a_claim(pieces):
    text = "".join(pieces)
    assert clean_text(text).encode() == " ".join(clean_text(text).split()).encode()
    assert len(claim_of(text)) == len(claim_key(""))
