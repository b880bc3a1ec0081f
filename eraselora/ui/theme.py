"""The page's colours and type, light and dark. The style sheets read them as Gradio's variables."""

import gradio as gr

ACCENT = "#c2410c"  # near the colour of the marks, and dark enough for white text

THEME = gr.themes.Base(
    primary_hue="orange",
    neutral_hue="stone",
    radius_size="lg",
    # Gradio serves both itself. The second is for headings.
    font=[
        gr.themes.LocalFont("IBM Plex Sans", (400, 700)),
        gr.themes.LocalFont("Montserrat", (700,)),
        "sans-serif",
    ],
).set(
    body_background_fill="#fbf8f3",
    body_background_fill_dark="#141110",
    background_fill_primary_dark="#211d1b",
    background_fill_secondary="#f1ebe2",
    background_fill_secondary_dark="#2b2624",
    border_color_primary="#ddd4c8",
    border_color_primary_dark="#443d39",
    body_text_color_subdued="*neutral_600",
    body_text_color_subdued_dark="*neutral_300",
    color_accent=ACCENT,
    button_primary_background_fill=ACCENT,
    button_primary_background_fill_dark=ACCENT,
    button_primary_background_fill_hover="*primary_800",
    button_primary_background_fill_hover_dark="*primary_800",
    link_text_color="*primary_800",
    link_text_color_dark="*primary_300",
    block_title_text_color="*neutral_600",
)
