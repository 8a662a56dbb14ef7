"""Text that reads the same to a person is cleaned alike, and different claims keep different keys."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saan.content.keys import claim_key
from saan.content.text import claim_of, clean_text

CLAIM = "Whale stuck in the harbour lock"


def bold(text):
    return "".join(chr(0x1D5EE + ord(c) - ord("a")) if "a" <= c <= "z" else c for c in text)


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


WORDS = st.from_regex(r"[a-z]{2,8}|[0-9]{1,3}|大桥|вода|café", fullmatch=True)
DISGUISES = st.sampled_from([str, bold, "\u200b".join, "<b>{}</b>".format, "<p>{}</p>".format])
CLUTTER = st.sampled_from(["", "\n", " \t", "RT @a_b:", "@ann@social.example", "https://t.co/x?a=1", "<br>"])


@given(st.lists(st.tuples(WORDS, DISGUISES, CLUTTER), min_size=1))
def test_cleaning_leaves_exactly_the_words_of_a_post(parts):
    post = " ".join(f"{disguise(word)} {clutter}" for word, disguise, clutter in parts)
    assert clean_text(post) == " ".join(word for word, _, _ in parts)


@given(
    st.lists(
        st.sampled_from(["<p>", "</a>", "<a x='", "<![", "&#", "@", " ", "中", "\ud83d"])
        | st.text(max_size=4)
    )
)
def test_no_broken_text_hides_the_words_before_it_or_cannot_be_stored(pieces):
    text = f"{CLAIM}. {''.join(pieces)}"
    assert clean_text(text).encode().startswith(CLAIM.encode())
    assert claim_of(text) != claim_of(text.replace("Whale", "Shark"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("No cats were harmed", "No, cats were harmed"),
        ("Add 3/4 cups", "Add 34 cups"),
        ("Vote on 2/11", "Vote on 21/1"),
        ("It holds .8 g", "It holds 8 g"),
        ("It is -4 degrees", "It is 4 degrees"),
        ("The rapist spoke", "Therapist spoke"),
        ("We're safe", "Were safe"),
        ("不，他死了", "不他死了"),
    ],
)
def test_a_pause_a_space_or_a_sign_can_change_a_claim(first, second):
    assert claim_of(first) != claim_of(second)


def test_case_quotes_and_the_kind_of_a_pause_change_no_claim():
    spellings = [
        "Breaking! Whale stuck #lock",
        '"BREAKING":  whale stuck!!! #Lock',
        "- breaking - whale stuck lock.",
    ]
    assert len(set(map(claim_of, spellings))) == 1
    assert claim_of("大桥 塌了。") == claim_of("大桥塌了")


@given(st.lists(st.booleans(), min_size=len(CLAIM), max_size=len(CLAIM)), st.sampled_from(["асеор", "αϲеορ"]))
def test_lookalike_letters_read_as_what_they_stand_for(swapped, lookalikes):
    table = dict(zip("aceop", lookalikes, strict=True))
    assert (
        clean_text("".join(table.get(c, c) if swap else c for c, swap in zip(CLAIM, swapped, strict=True)))
        == CLAIM
    )


def test_other_scripts_keep_their_letters_and_lose_latin_lookalikes():
    for text in ("Купил Samsung с рук, пишут в Facebookе", "Το νερό και ο TNFα", "The word сор is Russian"):
        assert clean_text(text) == text
    assert clean_text("Вoдa в крaне отрaвленa") == "Вода в кране отравлена"
