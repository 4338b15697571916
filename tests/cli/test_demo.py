import json

import fastlink


def test_it_prints_precision_and_recall_and_leaves_nothing(command, method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = command("demo", "--areas", 10, "--method", method)
    shown = dict(line.split() for line in out.splitlines() if line.startswith(("precision", "recall")))
    assert status == 0 and float(shown["precision"]) > 0.99 and float(shown["recall"]) > 0.97
    assert not any(tmp_path.iterdir())


def test_it_keeps_its_files_in_a_new_folder_only(command, tmp_path):
    flags = "--areas", 3, "--method", "beta", "--out", tmp_path, "--json", "--quiet"
    scores = json.loads(command("demo", *flags)[1])["scores"]
    assert scores == fastlink.evaluate(tmp_path / "run", tmp_path / "truth.csv")
    status, _, error = command("demo", *flags)
    assert status == 2 and "not empty" in error


def test_duplicates_are_found_first_and_left_out(command):
    figures = json.loads(command("demo", "--areas", 10, "--duplicates", 0.05, "--json")[1])
    assert figures["dedupe"]["links"] > 50 and figures["scores"]["f_measure"] > 0.995
