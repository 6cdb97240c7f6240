import sys

import torch

from tests.support.client import Client
from tests.support.dumps import EXAMPLE_DUMPS
from tests.support.requirements import EXAMPLES
from tests.support.shell import eventually, is_running, write_hanging_model

REQUEST_CANCELLED = -32800


def order(path, **more):
    fixed = {"run": "r", "python": sys.executable, "cwd": str(path.parent), "device": "cpu"}
    return {**fixed, "path": str(path), "text": path.read_text(), **more}


def test_capture_runs_the_editors_text_and_reports_stages_and_output(client):
    path = EXAMPLES / "cnn.py"
    text = path.read_text().replace("classes: int = 10", "classes: int = 7") + "print('hello')"
    result = client.request("torchloupe/capture", **order(path, text=text))
    assert "f32[8, 7]" in [type["text"] for type in result["scene"]["types"]]
    for event in ({"stage": "Running SmallCNN on cpu"}, {"output": "hello\n"}):
        client.wait_for(
            lambda message, e=event: message.get("params") == {"token": "r", "value": e}
        )


def test_remembered_inputs_yield_to_the_files_own(client):
    for name, expected in (("cnn.py", "f32[8, 3, 32, 32]"), ("encoder_layer.py", "f32[1, 2, 64]")):
        params = order(EXAMPLES / name, inputs="f32[1,2,64]", preferFileInputs=True)
        assert (
            client.request("torchloupe/capture", **params)["scene"]["caption"]
            == f"cpu · {expected}"
        )


def test_cancelling_ends_the_model_and_its_children(client, tmp_path):
    path, wait_for_pids = write_hanging_model(tmp_path)
    request = client.start("torchloupe/capture", **order(path))
    pids = wait_for_pids()
    assert all(map(is_running, pids))
    client.notify("$/cancelRequest", id=request)
    assert client.reply_to(request)["error"]["code"] == REQUEST_CANCELLED
    assert eventually(lambda: not any(map(is_running, pids)))


def test_the_model_does_not_outlive_a_killed_server(tmp_path):
    path, wait_for_pids = write_hanging_model(tmp_path)
    with Client(env={"TMPDIR": str(tmp_path)}) as client:
        client.start("torchloupe/capture", **order(path))
        pids = wait_for_pids()
    assert eventually(lambda: not any(map(is_running, pids)))


def test_devices_are_those_that_torch_has(client):
    names = [
        each["name"]
        for each in client.request("torchloupe/devices", python=sys.executable)["devices"]
    ]
    assert names[:2] == ["cpu", "meta"]
    assert ("cuda:0" in names) == torch.cuda.is_available()
    assert ("mps:0" in names) == torch.backends.mps.is_available()


def test_the_scene_opens_on_the_graph_at_the_cursor(client):
    document = client.open(EXAMPLE_DUMPS["cnn-lazy.log"] + EXAMPLE_DUMPS["lstm-torchviz.gv"])
    cursor = document.position(len(document.text))
    scene = client.request("torchloupe/scene", uri=document.uri, title="t", position=cursor)
    assert (len(scene["pictures"]), scene["shown"]) == (2, 1)
