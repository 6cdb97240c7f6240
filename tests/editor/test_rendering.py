import json
import venv

from playwright.sync_api import expect

from tests.support.editor import Editor, code_server
from tests.support.shell import eventually, is_running, write_hanging_model


def lens(editor, index=0):
    return editor.page.locator(".codelens-decoration a", has_text="Render autograd graph").nth(
        index
    )


def test_inputs_are_asked_once_and_the_picked_device_is_used(editor):
    editor.open("encoder_layer.py")
    editor.page.get_by_role("button", name="Render autograd graph", exact=True).first.click()
    expect(editor.quick_input).to_contain_text("EncoderLayer.forward(states)")
    editor.answer("f32[2,16")
    expect(editor.quick_input).to_contain_text("Cannot read the input")
    editor.answer("f32[2,16,64]")
    expect(editor.node("attention.qkv.weight")).to_contain_text("f32[192, 64]")

    editor.page.locator('[id$="torchloupe.device"]').click()
    editor.choose("meta")
    editor.command("Render autograd graph")
    expect(editor.panel.locator(".caption")).to_have_text("meta · f32[2, 16, 64]")

    editor.panel.get_by_label("Change the model's inputs").click()
    editor.answer("f32[5,7,64]")
    expect(editor.node("output")).to_contain_text("f32[5, 7, 64]")


def test_unsaved_edits_run_and_an_exception_links_to_its_line(editor):
    editor.open("cnn.py")
    editor.go_to_last("cnn.py", "pooled = ")
    editor.page.keyboard.press("End")
    editor.paste(".view(7, 7)")
    editor.go_to(1, 1)
    lens(editor).click()
    message = editor.notification("is invalid for input of size 128")
    expect(editor.node("RuntimeError in view")).to_be_attached()
    message.get_by_role("button", name="Go to cnn.py:17").click()
    expect(editor.cursor).to_contain_text("Ln 17,")
    assert "view(7, 7)" not in (editor.folder / "cnn.py").read_text()


def test_progress_is_shown_and_cancel_ends_the_run(editor):
    _, wait_for_pids = write_hanging_model(editor.folder)
    editor.open("hangs.py")
    lens(editor).click()
    pids = wait_for_pids()
    editor.notification("Running Hangs on cpu").get_by_role("button", name="Cancel").click()
    assert eventually(lambda: not any(map(is_running, pids)))
    expect(editor.page.locator(".notification-toast")).to_have_count(0)


def test_a_main_block_that_may_write_files_runs_only_when_the_user_agrees(editor):
    with (editor.folder / "lstm_attention.py").open("r+") as file:
        text = file.read().replace("    model = ", "    open('log.csv', 'w')\n    model = ")
        file.seek(0)
        file.write(text)
    editor.open("lstm_attention.py")
    editor.command("Render autograd graph")
    dialog = editor.page.get_by_role("dialog")
    expect(dialog).to_contain_text("really runs")
    assert not (editor.folder / "log.csv").exists()
    dialog.get_by_role("button", name="Run the main block").click()
    expect(editor.node("embedding.weight")).to_contain_text("f32[100, 32]")
    assert (editor.folder / "log.csv").exists()


def test_an_interpreter_without_torch(browser, server, folder):
    venv.create(folder / "bare")
    (folder / ".vscode").mkdir()
    (folder / ".vscode/settings.json").write_text(
        json.dumps({"torchloupe.python": "bare/bin/python"})
    )
    editor = Editor(browser, server, folder)
    editor.open("cnn.py")
    lens(editor).click()
    expect(editor.notification("PyTorch is not installed in")).to_contain_text("Select interpreter")
    editor.page.close()


def test_an_untrusted_workspace_reads_dumps_and_runs_nothing(browser, tmp_path_factory, folder):
    with (folder / "cnn.py").open("a") as model:
        model.write(f"open({str(folder / 'ran')!r}, 'w')\n")
    with code_server(tmp_path_factory.mktemp("code"), is_trusted=False) as server:
        editor = Editor(browser, server, folder)
        editor.open("cnn.py")
        lens(editor).click()
        expect(editor.notification("not trusted")).to_contain_text("Manage workspace trust")
        editor.open("lstm-torchviz.gv")
        editor.go_to(4, 1)
        editor.page.keyboard.press("ArrowRight")
        expect(editor.hover()).to_contain_text("?[2, 4]")
        editor.page.close()
    assert not (folder / "ran").exists()
