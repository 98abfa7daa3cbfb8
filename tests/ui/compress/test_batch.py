import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from ssimulacra2 import compute_ssimulacra2

from kmeans_studio.jobs.compress import batch as batches
from kmeans_studio.jobs.compress.sizes import size_text
from kmeans_studio.jobs.samples.pictures import balloons

TICK = QPoint(8, 10)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in/more").mkdir(parents=True)
    Image.fromarray(balloons(64)).save(tmp_path / "in/a.png")
    Image.fromarray(255 - balloons(48)).save(tmp_path / "in/more/a.png")
    (tmp_path / "in/<b>bad.png").write_text("no picture")
    return tmp_path / "in"


def column(batch, across):
    return [batch.queue.index(at, across).data() for at in range(batch.queue.rowCount())]


def test_a_dropped_folder_is_queued_and_survives_a_bad_file(studio, folder, tmp_path):
    studio.drop(folder)
    batch = studio.workspace.batch
    assert batch.isVisible()
    assert column(batch, 0) == ["<b>bad.png", "a.png", "a.png"]
    studio.type_into(studio.window.run_bar.k, 4)
    studio.answers.append(tmp_path / "out")
    studio.click(batch.choose)
    studio.click(batch.shared, TICK)
    studio.click(batch.go)
    outputs = [tmp_path / "out" / name for name in ("a-k4.png", "a-k4-2.png")]
    sizes = [path.stat().st_size for path in outputs]
    assert column(batch, 2) == ["Failed", *map(size_text, sizes)]
    assert f"2 of 3 done: {size_text(sum(sizes))}" in batch.total.text()
    assert batch.bar.value() == batch.bar.maximum()
    both = [np.asarray(Image.open(path).convert("RGB")).reshape(-1, 3) for path in outputs]
    assert len(np.unique(np.vstack(both), axis=0)) == 4
    studio.click(batch.table.viewport(), QPoint(10, 8))
    assert "Can't open <b>bad.png" in studio.message


def test_earlier_results_are_replaced_only_when_asked(studio, folder):
    earlier = folder / "a-k16.png"
    earlier.write_text("mine")
    studio.drop(folder / "a.png", folder / "more/a.png")
    batch = studio.workspace.batch
    studio.click(batch.go)
    assert earlier.read_text() == "mine"
    assert "Replace earlier results" in batch.queue.entries[0].story
    studio.click(batch.replacing, TICK)
    studio.click(batch.go)
    assert earlier.read_bytes().startswith(b"\x89PNG")


def test_stopping_leaves_only_whole_files(studio, tmp_path):
    for number in range(60):
        Image.fromarray(balloons(32)).resize((600, 400)).save(tmp_path / f"{number}.bmp")
    studio.drop(tmp_path)
    batch = studio.workspace.batch
    studio.click(batch.go, wait=False)
    studio.qtbot.waitUntil(lambda: batch.bar.value() > 0, timeout=60_000)
    studio.click(batch.go)
    written = [path for path in tmp_path.iterdir() if path.suffix != ".bmp"]
    assert 0 < len(written) < 60
    assert all(np.asarray(Image.open(path)).shape == (400, 600) for path in written)
    assert batch.go.text() == "Compress 60 pictures"


def test_a_brush_stroke_does_not_wait_for_a_batch(studio, folder, monkeypatch):
    released, read = threading.Event(), batches.read_picture
    monkeypatch.setattr(batches, "read_picture", lambda path: (released.wait(), read(path))[1])
    studio.drop(folder)
    batch, document, qtbot = studio.workspace.batch, studio.document, studio.qtbot
    try:
        studio.click(batch.go, wait=False)
        (batch_worker,) = (worker for worker in document.workers.all if worker.jobs)
        studio.click(studio.window.welcome.samples["Empty canvas"], wait=False)
        qtbot.waitUntil(lambda: hasattr(studio.workspace, "view"), timeout=60_000)
        view, others = studio.workspace.view.viewport(), set(document.workers.all)
        others.remove(batch_worker)
        qtbot.waitUntil(
            lambda: view.isVisible() and not any(each.jobs for each in others), timeout=20_000
        )
        qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(200, 200))
        qtbot.mouseMove(view, QPoint(300, 220))
        qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=QPoint(300, 220))
        qtbot.waitUntil(lambda: document.state.source.row_count > 0, timeout=60_000)
        assert batch.bar.value() == 0
    finally:
        released.set()
    studio.settle()
    assert "2 of 3 done" in batch.total.text()


def test_a_batch_reaches_a_quality_and_keeps_an_animations_format(studio, tmp_path):
    first, second = Image.fromarray(balloons(64)), Image.fromarray(balloons(64)[::-1])
    first.save(tmp_path / "a.png")
    first.save(tmp_path / "b.gif", save_all=True, append_images=[second])
    studio.drop(tmp_path)
    batch = studio.workspace.batch
    for aim in (batch.fitted, batch.aimed):
        studio.click(aim, TICK)
    studio.click(batch.go)
    (still,), (moving,) = tmp_path.glob("a-k*.png"), tmp_path.glob("b-k*.gif")
    assert 67 <= compute_ssimulacra2(tmp_path / "a.png", still) <= 76
    assert Image.open(moving).n_frames == 2
    studio.drop(tmp_path)
    assert column(batch, 0) == ["a.png", "b.gif"]
    assert still.name in studio.message
