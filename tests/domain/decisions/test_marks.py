import pytest

from ledger.domain.requests.marks import evidence_marks

FILE = "https://cdn.example.com/a/mug.jpg"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("upload-7", " upload-7 "),
        ("http://[broken", "http://[broken"),
        (FILE, "HTTP://www.CDN.example.com:80/a/./%6Dug.jpg/#top"),
        (FILE, f"{FILE}?utm_source=mail&width=200&dl=1"),
        (f"{FILE}?id=1&v=2", f"{FILE}?v=2&id=1"),
        (f"{FILE}?X-Amz-Date=1&X-Amz-Signature=a", f"{FILE}?X-Amz-Date=2&X-Amz-Signature=b"),
        (FILE, f"{FILE}?sv=2024&se=1&sp=r&spr=https&sig=a"),
        (FILE, f"{FILE}?Expires=1&Signature=a&Key-Pair-Id=K"),
    ],
)
def test_harmless_differences_hide_no_reuse(first, second):
    assert len(evidence_marks([first, second])) == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("fileAb", "fileaB"),
        ("写真一", "写真二"),
        (FILE, FILE.replace("mug", "Mug")),
        (FILE, FILE.replace(".com", ".com:8443")),
        (f"{FILE}?id=1", f"{FILE}?id=2"),
        (f"{FILE}?1", f"{FILE}?2"),
        (f"{FILE}?sig=a", f"{FILE}?sig=b"),
        (f"{FILE}?download=71", f"{FILE}?download=72"),
        (f"{FILE}?id=1&expires=1&signature=a", f"{FILE}?id=2&expires=1&signature=a"),
        ("https://example.com/#/photos/1", "https://example.com/#/photos/2"),
    ],
)
def test_different_files_stay_different(first, second):
    assert len(evidence_marks([first, second])) == 2


def test_stock_words_name_nothing():
    assert evidence_marks(["yes", "Attached.", "N/A", "see the attached photos", "-", " "]) == set()
