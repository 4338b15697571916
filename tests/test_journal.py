import sys

from fastlink.job.journal import Journal


def count(sizes):
    with Journal(progress=True).counting("comparing", sizes) as done:
        for number in range(len(sizes)):
            done(number)


def test_a_log_gets_plain_lines_and_more_of_them_in_a_long_pass(capsys, monkeypatch):
    count([1000, 500])
    assert capsys.readouterr().err == "comparing: 1,500 pairs\n"
    monkeypatch.setattr("fastlink.job.journal._SECONDS_BETWEEN_LINES", 0)
    count([1000, 500])
    assert capsys.readouterr().err.split("\n")[1] == "comparing: 1,000 of 1,500 pairs"


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    count([1000, 500])
    assert "100%" in capsys.readouterr().err
