import json

import h5py
import numpy as np

from support import postmoore, write

NASTY = "<b>x</b><img src=x onerror=alert(1)>"


def test_the_page_works_offline_and_users_text_stays_text(tmp_path, browse):
    with h5py.File(tmp_path / "<i>.h5", "w") as file:
        file["<u>v"] = np.random.default_rng(1).normal(size=(20, 30)).cumsum(axis=1)
        file["<u>v"].attrs["units"] = NASTY
    name = json.dumps(NASTY)
    write(
        tmp_path / "study.yaml",
        f"""
        name: {name}
        targets: {{{name}: {{extends: local, description: {name}}}}}
        experiments:
          {name}: {{kind: compress.eval, targets: [{name}, local], file: "<i>.h5", codec: [sz3, zfp], bits: [4, 8]}}
          broken: {{kind: toy.square, fault: [raise, none], word: {name}}}
        """,
    )
    assert "Warning" not in postmoore("run", "-o", "out", cwd=tmp_path, status=1).stderr
    page = browse(tmp_path / "out" / "report.html")
    assert page.inner_text("h1") == NASTY
    assert page.locator("main b, main i, main u, img").count() == 0
    assert "ZeroDivisionError: on request" in page.inner_text("#problems")
    captions = " ".join(page.locator("figcaption").all_inner_texts())
    assert all(title in captions for title in ("Rate and distortion", "Speed against size", "A slice", "Error of sz3"))
    assert page.locator("figure svg").count() == page.locator("figure").count()
    assert page.locator("figure svg image").count() == 3
