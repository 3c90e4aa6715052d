import json
import os
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from huggingface_hub import hf_hub_download
from kofn_slides import embed_slides
from kofn_slides.cli import main
from kofn_slides.encoder import Encoder
from PIL import Image

import kofn

COMMAND = [sys.executable, "-m", "kofn_slides"]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def embedded(monkeypatch):
    """The size of every batch of real tiles that reaches the model."""
    sizes, call = [], Encoder.__call__
    monkeypatch.setattr(
        Encoder,
        "__call__",
        lambda self, tiles: (tiles.any() and sizes.append(len(tiles)), call(self, tiles))[1],
    )
    return sizes


def features(table):
    return table.filter(like="Feature_").to_numpy(np.float32)


def quarters(pixels):
    return [Image.fromarray(pixels[y : y + 224, x : x + 224]) for y in (0, 224) for x in (0, 224)]


def test_a_row_is_the_mean_of_what_timm_gives_by_any_name_of_the_model(resnet, write_slide, dermis, tmp_path):
    network = timm.create_model(f"hf-hub:{resnet}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network) | {"crop_pct": 1})
    with torch.inference_mode():
        expected = network(torch.stack(list(map(transform, quarters(dermis))))).mean(0).numpy()
    (tmp_path / "folder").mkdir()
    for file in ("config.json", "model.safetensors"):
        shutil.copy(hf_hub_download(resnet, file), tmp_path / "folder")
    path = write_slide("a.tiff", dermis)
    for number, model in enumerate([resnet, f"hf-hub:{resnet}", "resnet18.a1_in1k", tmp_path / "folder"]):
        table = embed_slides(path, f"{number}.csv", model=model, batch_size=3).table
        assert table.iloc[0, :4].tolist() == ["a", str(model), 0.5, 4]
        assert features(pd.read_csv(f"{number}.csv"))[0] == pytest.approx(expected, abs=1e-5)
    rounded = features(embed_slides(path, "0.csv", model=resnet, precision="bfloat16").table)[0]
    assert 0 < np.linalg.norm(rounded - expected) < 0.05 * np.linalg.norm(expected)


def test_a_transformers_model_gives_its_class_token_and_never_random_weights(write_slide, dermis):
    import transformers

    torch.manual_seed(0)
    config = transformers.ViTConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8
    )
    network = transformers.ViTModel(config, add_pooling_layer=False).eval()
    processor = transformers.ViTImageProcessor(image_mean=[0.7, 0.5, 0.6], image_std=[0.2, 0.3, 0.1])
    network.save_pretrained("vit")
    processor.save_pretrained("vit")
    with torch.inference_mode():
        expected = network(**processor(quarters(dermis), return_tensors="pt")).last_hidden_state[:, 0].mean(0)
    path = write_slide("a.tiff", dermis)
    assert features(embed_slides(path, "a.csv", model="vit").table)[0] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(kofn.InputError, match="its files lack 16 weights"):
        embed_slides(path, "a.csv", model="vit", model_args={"num_hidden_layers": 2})


@pytest.mark.parametrize("kind", ["bgr", "rescale", "mae"])
def test_a_model_gets_its_own_preprocessing_and_sees_every_patch(write_slide, dermis, kind):
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.2}
    config = transformers.ViTMAEConfig(**sizes) if kind == "mae" else transformers.ViTConfig(**sizes)
    network = transformers.AutoModel.from_config(config).eval()
    processor = transformers.ViTImageProcessor(rescale_factor=1 / (127.5 if kind == "rescale" else 255))
    if kind == "bgr":
        processor = transformers.MobileViTImageProcessor(size={"shortest_edge": 224}, crop_size=224)
    network.save_pretrained("model")
    processor.save_pretrained("model")
    network.config.mask_ratio = 0.0
    with torch.inference_mode():
        expected = network(**processor(quarters(dermis), return_tensors="pt")).last_hidden_state[:, 0].mean(0)
    path = write_slide("a.tiff", dermis)
    first, second = (
        features(embed_slides(path, name, model="model").table)[0] for name in ("1.csv", "2.csv")
    )
    assert first == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(first, second)


@pytest.mark.parametrize("output", ["slides.csv", "slides.parquet"])
def test_the_table_goes_into_kofn_with_a_label_sheet(output, resnet, skin, tumour, cut, write_slide, command):
    sheet = ["slide,patient,tissue"]
    for number in range(12):
        source, tissue = [(skin, "skin"), (tumour, "tumour")][number % 2]
        corner = (900, 1900 + 60 * number) if source == skin else (600 + 100 * number, 1800)
        write_slide(f"case {number}/{number:03}.tiff", cut(source, corner, (224, 224)))
        sheet.append(f"{number:03},p{number % 10},{tissue}")
    with open("labels.csv", "w") as file:
        print(*sheet, sep="\n", file=file)
    assert command("slides", "-o", output, "--model", resnet)[0] == 0
    dataset = kofn.load_dataset(output, labels="labels.csv", target="tissue")
    rows = features(embed_slides("slides", output, model=resnet).table)
    assert dataset.X.shape == (10, 512)
    assert dataset.X.loc["p1"].to_numpy() == pytest.approx((rows[1] + rows[11]) / 2, abs=1e-6)
    assert dataset.y["p1"] == "tumour"
    select = [sys.executable, "-m", "kofn", "select", output, "--labels", "labels.csv", "--target", "tissue"]
    if output.endswith(".csv"):
        chosen = subprocess.run([*select, "-k", "2", "--json"], capture_output=True, text=True)
        assert chosen.returncode == 0, chosen.stderr
        assert len(json.loads(chosen.stdout)["features"]) == 2


def test_a_bad_slide_is_named_and_loses_no_other(resnet, skin, tumour, tmp_path, command, embedded):
    folder = tmp_path / "slides"
    folder.mkdir()
    whole = skin.read_bytes()
    (folder / "a cut short.svs").write_bytes(whole[:500_000])
    (folder / "b holed.svs").write_bytes(whole[:600_000] + bytes(50_000) + whole[650_000:])
    (folder / "c empty.svs").touch()
    (folder / "d moved.svs").symlink_to("nowhere.svs")
    (folder / "._e good.svs").touch()
    shutil.copy(skin, folder / "e good.svs")
    shutil.copy(tumour, folder / "f unstated.svs")
    arguments = ["slides", "-o", "t.csv", "--model", resnet, "--max-tiles", 4]
    code, said = command(*arguments)
    assert code == 1
    assert "a cut short.svs' is damaged or cut short" in said
    assert "b holed.svs' is damaged: " in said
    assert "c empty.svs' is damaged or cut short" in said
    assert "d moved.svs' cannot be read: No such file" in said
    assert "f unstated.svs' states no resolution. Give its microns per pixel with --assume-mpp" in said
    assert "Wrote 1 of 6 slides" in said
    first = pd.read_csv("t.csv")
    assert first["Slide"].tolist() == ["e good"]

    command(*arguments, "--assume-mpp", 0.5)
    second = pd.read_csv("t.csv")
    assert second["Slide"].tolist() == ["e good", "f unstated"]
    assert np.array_equal(features(second)[0], features(first)[0])
    assert embedded == [4, 4]
    assert [Image.open(path).format for path in tmp_path.glob("t.csv.work/*.jpg")] == ["JPEG", "JPEG"]


def test_a_killed_run_resumes_inside_a_slide_to_the_same_table(resnet, skin, tmp_path, command, embedded):
    arguments = [skin, "--model", resnet, "--device", "cpu", "--threads", "1", "-o"]
    saving_always = "from kofn_slides import cli, pooling; pooling._SAVE_SECONDS = 0; cli.main()"
    with subprocess.Popen([sys.executable, "-c", saving_always, *arguments, "stopped.csv"]) as process:
        while process.poll() is None and not any(tmp_path.glob("stopped.csv.work/cmu*.json")):
            time.sleep(0.005)
        process.kill()
    saved = json.loads(next(tmp_path.glob("stopped.csv.work/cmu*.json")).read_text())
    assert 0 < saved["done"] < saved["tiles"]
    assert not (tmp_path / "stopped.csv").exists()
    assert command(*arguments, "stopped.csv")[0] == 0
    assert sum(embedded) == saved["tiles"] - saved["done"]
    command(*arguments, "whole.csv", "--threads", 2)
    assert (tmp_path / "stopped.csv").read_text() == (tmp_path / "whole.csv").read_text()


def test_saved_work_is_used_only_for_the_same_slide_weights_and_tiles(
    write_slide, dermis, tmp_path, embedded
):
    def save_model(seed):
        torch.manual_seed(seed)
        timm.models._hub.save_for_hf(timm.create_model("test_resnet"), "model", safe_serialization=True)

    def works(**options):
        embedded.clear()
        embed_slides("slides", "t.csv", model="model", **options)
        return bool(embedded)

    save_model(0)
    write_slide("a.tiff", dermis)
    assert [works(), works(), works(mpp=1), works(mpp=1.0), works(batch_size=1)] == [1, 0, 1, 0, 0]
    write_slide("a.tiff", dermis[::-1])
    assert works()
    save_model(1)
    assert works()
    for record in tmp_path.glob("t.csv.work/*.json"):
        record.write_text("{")
    assert works()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mpp", 20_000], "--mpp must be a number from 0.05 to 25; got 20000"),
        (["--assume-mpp", "nan"], "--assume-mpp must be a number"),
        (["--min-tissue", 50], "--min-tissue must be a number from 0 to 1"),
        (["--max-tiles", 0], "--max-tiles must be a whole number"),
        (["--mpp", 0.1], "No slide could be embedded. 'slides/a.tiff' has 0.5 microns"),
        (["--model", "resnet_18"], "the model resnet_18: Unknown model"),
        (["--model", "./no/such/folder"], "is no folder"),
        (["--model", "slides"], "has no readable config.json"),
        (["--model", "resnet18", "--device", "gpu"], "Cannot use --device 'gpu'"),
        (["--model-arg", "init_values"], "write NAME=VALUE"),
        (["-o", "t.xlsx"], "--output must end in .csv or .parquet"),
        (["-o", "absent/t.csv"], "the folder absent does not exist"),
        (["-o", "labels.csv"], "labels.csv exists"),
        (["absent.svs"], "There is no file or folder absent.svs"),
        (["a.svs"], "would both be the slide 'a'"),
        (["=1+1.svs"], "would run the slide name '=1+1' as a formula"),
    ],
)
def test_a_wrong_argument_is_refused_and_writes_nothing(
    arguments, message, write_slide, dermis, tmp_path, command
):
    write_slide("a.tiff", dermis)
    for name in ("labels.csv", "a.svs", "=1+1.svs"):
        (tmp_path / name).write_text("mine")
    before = set(tmp_path.iterdir())
    code, said = command("slides", "-o", "t.csv", *arguments)
    assert code == 2
    assert message in said
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "labels.csv").read_text() == "mine"


def test_a_gated_model_says_how_to_get_it(write_slide, dermis, tmp_path):
    class GatedHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), GatedHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        arguments = [write_slide("a.tiff", dermis), "-o", "t.csv", "--model", "prov-gigapath/prov-gigapath"]
        ran = subprocess.run([*COMMAND, *arguments], env=environment, capture_output=True, text=True)
        hub.shutdown()
    assert ran.returncode == 2
    assert "is gated. Accept its terms at https://huggingface.co/prov-gigapath/prov-gigapath" in ran.stderr
