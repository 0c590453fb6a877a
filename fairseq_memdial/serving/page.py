"""The page: one conversation, answered by each model side by side."""

from collections.abc import Mapping
from typing import Any

import gradio as gr
from fastapi import FastAPI

from fairseq_memdial.decoding.model import Model, Reply
from fairseq_memdial.decoding.options import DEFAULT_BEAM, MMI_WEIGHTS, Decoding
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.serving.transcript import CSS, Turn, render

_TURNS_KEPT = 50
_LONGEST_MESSAGE = 4000
_NO_MMI = "off"


def mount_page(api: FastAPI, models: Mapping[str, Model]) -> FastAPI:
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # no web fonts
    return gr.mount_gradio_app(
        api, _build(models), "/", theme=theme, css=CSS, footer_links=[], ssr_mode=False, max_file_size=1
    )


def _build(models: Mapping[str, Model]) -> gr.Blocks:
    langs = list(dict.fromkeys(lang for model in models.values() for lang in model.langs))
    with gr.Blocks(title="memdial", analytics_enabled=False, fill_width=True) as page:
        history = gr.State({name: [] for name in models})
        with gr.Sidebar():
            lang = gr.Radio(langs, value=langs[0], label="Language")
            controls: dict[str, Any] = {
                "diverse": gr.Checkbox(False, label="Diverse replies"),
                "beam": gr.Slider(1, 50, DEFAULT_BEAM, step=1, label="Beam"),
                "min_len": gr.Slider(1, 30, Decoding.min_len, step=1, label="Shortest reply"),
                "no_repeat_ngram_size": gr.Slider(0, 4, 0, step=1, label="Block repeated n-grams"),
                "sampling": gr.Checkbox(False, label="Sample"),
                "temperature": gr.Slider(0.1, 2, Decoding.temperature, step=0.05, label="Temperature"),
                "top_p": gr.Slider(0.05, 1, 0.9, step=0.05, label="Top-p, when sampling"),
                "mmi": gr.Radio([_NO_MMI, *MMI_WEIGHTS], value=_NO_MMI, label="MMI"),
                "mmi_weight": gr.Slider(0, 1, MMI_WEIGHTS["antilm"], step=0.05, label="MMI weight"),
            }
        with gr.Row():
            panels = [gr.HTML(render(name, []), elem_classes="panel") for name in models]
        message = gr.Textbox(
            label="Post",
            placeholder="Each post is answered on its own",
            submit_btn=True,
            autofocus=True,
            max_length=_LONGEST_MESSAGE,
        )

        def answer(post: str, turns: dict[str, list[Turn]], chosen: str, *values: Any) -> list[Any]:
            if post.strip():
                options = _options(dict(zip(controls, values, strict=True)))
                turns = {
                    name: [*turns[name][-_TURNS_KEPT:], _turn(model, post, chosen, options)]
                    for name, model in models.items()
                }
            return ["", turns, *(render(name, turns[name]) for name in models)]

        inputs = [message, history, lang, *controls.values()]
        message.submit(answer, inputs, [message, history, *panels], api_visibility="private", show_progress="minimal")
        controls["mmi"].input(
            lambda form: MMI_WEIGHTS.get(form, gr.skip()),
            controls["mmi"],
            controls["mmi_weight"],
            api_visibility="private",
        )
    return page


def _options(values: dict[str, Any]) -> dict[str, Any]:
    """The controls that apply. Their neighbours stay set, for when they are switched on again."""
    if values["mmi"] == _NO_MMI:
        values |= {"mmi": None, "mmi_weight": None}
    if not values["sampling"]:
        values |= {"top_p": None}
    if (values["sampling"] or values["diverse"]) and values["mmi"] is None:
        values |= {"beam": None}
    return values


def _turn(model: Model, post: str, lang: str, options: dict[str, Any]) -> Turn:
    reply: Reply | str
    try:
        ((reply,),) = model.candidates([post], lang, **options)
        return Turn(post, model.tokenize(post, lang), reply)
    except MemdialError as error:  # one model may lack what the others have
        return Turn(post, [], str(error))
