"""Write the page of a made-up photo tagger, and optionally a picture of it.

python examples/report_page.py report.html
python examples/report_page.py report.html --picture docs/report.png   # needs Chromium and Pillow
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import mlfast
from mlfast import plot

TAGS = """outdoor person sky indoor tree building water food road night dog car beach flower
    mountain cat snow bridge boat sunset bicycle bird train horse market tent kite statue waterfall
    windmill lighthouse fireworks canoe cactus glacier harp igloo llama sundial zeppelin"""
METRICS = """average_precision coverage ranking_loss precision@3 ndcg@3 hamming_loss subset_accuracy
    f1_micro f1_macro f1_samples roc_auc_micro roc_auc_macro pr_auc_micro pr_auc_macro"""


def made_up_tagger(n_rows, n_labels):
    """Return long-tailed truth, and scores that fail in several ways."""
    rng = np.random.default_rng(0)
    scenes = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_labels))
    presence = scenes + 1.5 * rng.normal(size=scenes.shape)
    support = 0.4 * n_rows * 0.855 ** np.arange(n_labels) + 2
    y_true = (-presence).argsort(axis=0).argsort(axis=0) < support
    skill, offset = rng.uniform(2.6, 4.2, n_labels), rng.uniform(0, 0.8, n_labels)
    skill[[4, 9, 13, 20, 24]] = 1.2  # ranked badly
    offset[[2, 11, 16]] = 5  # scored too low
    seen = y_true.copy()
    seen[:, 6] |= y_true[:, 5]  # buildings are taken for water
    evidence = skill * (skill * (seen - 0.5) + rng.normal(size=y_true.shape))
    logits = evidence + np.log(support / (n_rows - support)) - offset
    return y_true, 1 / (1 + np.exp(-logits))


def photograph(page, picture):
    from PIL import Image

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        raise SystemExit("The picture needs chromium on PATH.")
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update
        --hide-scrollbars --window-size=1200,1740 --virtual-time-budget=2000"""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"  # Chromium does not start as root otherwise
    with tempfile.TemporaryDirectory() as folder:
        shot = Path(folder, "shot.png")
        places = [f"--user-data-dir={folder}", f"--screenshot={shot}", page.resolve().as_uri()]
        subprocess.run([chromium, *flags.split(), *places], check=True, capture_output=True)
        with Image.open(shot) as image:
            image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
                picture, optimize=True
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("page", type=Path, nargs="?", default="report.html")
    parser.add_argument("--picture", type=Path, help="also save the top of the page as a PNG")
    arguments = parser.parse_args()

    tags = TAGS.split()
    y_true, y_score = made_up_tagger(5000, len(tags))
    report = mlfast.evaluate(y_true, y_score, metrics=METRICS.split(), label_names=tags, ci=0.95)
    files = [f"IMG_{row:04}.jpg" for row in range(len(y_true))]
    title = "Photo tagger (made-up data)"
    plot.write_html(arguments.page, report, y_true, y_score, title=title, row_ids=files)
    if arguments.picture:
        photograph(arguments.page, arguments.picture)


if __name__ == "__main__":
    main()
