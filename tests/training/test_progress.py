from hab_ray.training.progress import Progress


def run_stage(progress):
    with progress.stage("search", 200, "trials") as report:
        for done in range(201):
            report(done)


def test_a_log_gets_a_line_per_tenth(capsys):
    run_stage(Progress(shown=True))
    counts = [line.split()[1] for line in capsys.readouterr().err.splitlines()]
    assert counts == [f"{done}/200" for done in range(0, 201, 20)]


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    for name, value in [("TTY_COMPATIBLE", "1"), ("TTY_INTERACTIVE", "1"), ("TERM", "xterm")]:
        monkeypatch.setenv(name, value)
    run_stage(Progress(shown=True))
    shown = capsys.readouterr().err
    assert "━" in shown
    assert "200/200" in shown


def test_hidden_progress_prints_nothing_but_times_the_stage(capsys):
    progress = Progress(shown=False)
    run_stage(progress)
    progress.note("hello")
    assert capsys.readouterr() == ("", "")
    assert list(progress.stage_seconds) == ["search"]


def test_a_stations_name_stays_text(capsys):
    Progress(shown=True).note("Left out [red]:smile:\x1b[2J")
    assert capsys.readouterr().err == "Left out [red]:smile: [2J\n"
