from decal.utils.console import plural, progress, warn


def test_counts_agree_with_their_nouns():
    assert [plural(n, "detection") for n in (0, 1)] == ["0 detections", "1 detection"]
    assert [plural(2, "class"), plural(2, "copy", "copies")] == ["2 classes", "2 copies"]


def test_a_redirected_message_has_a_line_of_its_own(capsys):
    with progress(total=2, unit="file") as bar:
        bar.refresh()
        warn("Left out.")
        bar.refresh()
    text = capsys.readouterr().err
    before, message, after, end = text.split("\n")
    assert (message, end) == ("Left out.", "") and "0/2" in before and "0/2" in after
    assert "\r" not in text
