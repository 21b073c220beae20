"""Colours and the style sheet, in light and dark."""

from dataclasses import asdict, dataclass
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QGuiApplication, QIcon, QPalette, QPixmap
from PyQt6.QtWidgets import QWidget

from worldsim import assets

ASSETS = Path(assets.__file__).parent


@dataclass(frozen=True)
class Colours:
    page: str
    card: str
    well: str  # fields, and what is hovered
    line: str
    text: str
    quiet: str
    accent: str
    good: str
    warning: str
    danger: str


LIGHT = Colours(
    "#eef0f4",
    "#ffffff",
    "#f3f5f8",
    "#d5d9e1",
    "#1b2130",
    "#5d6677",
    "#3563e9",
    "#17804a",
    "#a85f00",
    "#d42f3a",
)
DARK = Colours(
    "#14171d",
    "#1e222b",
    "#282d38",
    "#39404e",
    "#e8ebf1",
    "#9aa3b4",
    "#5b84f5",
    "#3fbf7f",
    "#eba23a",
    "#ef5560",
)
SERIES = ("#4c7cf3", "#e8862e", "#a463e0", "#1fa7b8", "#d95794", "#8a9a2b", "#8d7b68")

SHEET = """
QWidget {{ color: {text}; }}
QWidget:disabled {{ color: {quiet}; }}
QDialog {{ background: {page}; }}
#rail {{ background: {card}; border-right: 1px solid {line}; }}
#rail QToolButton {{ border: none; border-radius: 8px; padding: 7px 0; color: {quiet}; font-size: 12px; }}
#rail QToolButton:hover {{ background: {well}; }}
#rail QToolButton:checked {{ background: {well}; color: {accent}; }}
#card {{ background: {card}; border: 1px solid {line}; border-radius: 10px; }}
QScrollArea, #scrolled {{ background: transparent; border: none; }}
#title {{ font-size: 18px; font-weight: 600; }}
#heading {{ color: {quiet}; font-size: 11px; font-weight: 600; }}
#quiet {{ color: {quiet}; }}
QPushButton {{ background: {well}; border: 1px solid {line}; border-radius: 7px; padding: 6px 12px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {accent}; outline: none; }}
QPushButton:pressed {{ background: {line}; }}
#primary {{ background: {accent}; border-color: {accent}; color: white; font-weight: 600; }}
#primary:focus {{ border-color: {text}; }}
#primary:disabled {{ background: {well}; border-color: {line}; color: {quiet}; }}
QLineEdit, QComboBox, QSpinBox, QPlainTextEdit {{
    background: {well}; border: 1px solid {line}; border-radius: 7px; padding: 5px 7px;
    selection-background-color: {accent}; selection-color: white;
}}
QLineEdit:focus, QComboBox:focus, QSpinBox:focus, QPlainTextEdit:focus {{ border-color: {accent}; }}
QComboBox {{ combobox-popup: 0; }}
QComboBox::drop-down {{ border: none; width: 24px; }}
QComboBox::down-arrow {{ image: url("{assets}/chevron.svg"); width: 12px; height: 12px; }}
QComboBox QAbstractItemView {{ background: {card}; border: 1px solid {line}; padding: 4px; }}
QCheckBox {{ spacing: 8px; }}
QCheckBox::indicator, QRadioButton::indicator {{
    width: 14px; height: 14px; border: 1px solid {quiet}; border-radius: 4px; background: {well};
}}
QRadioButton::indicator {{ border-radius: 8px; }}
QCheckBox::indicator:checked {{
    background: {accent}; border-color: {accent}; image: url("{assets}/tick.svg");
}}
QRadioButton::indicator:checked {{ width: 6px; height: 6px; border: 5px solid {accent}; background: white; }}
QProgressBar {{ background: {line}; border: none; border-radius: 4px; max-height: 8px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 4px; }}
QSlider {{ min-height: 20px; }}
QSlider::groove {{ height: 4px; background: {line}; border-radius: 2px; }}
QSlider::sub-page {{ background: {accent}; border-radius: 2px; }}
QSlider::handle {{ width: 14px; margin: -5px 0; background: {accent}; border-radius: 7px; }}
QListView, QTableView {{
    background: {card}; border: none; outline: none; gridline-color: {well};
    selection-background-color: {accent}; selection-color: white;
}}
#takes {{ selection-background-color: {card}; }}
QHeaderView, QHeaderView::section, QTableCornerButton::section {{
    background: {card}; color: {quiet}; border: none; padding: 0 8px 2px 0;
}}
QScrollBar {{ background: transparent; width: 10px; height: 10px; }}
QScrollBar::handle {{ background: {line}; border-radius: 3px; margin: 2px; min-height: 28px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QToolTip {{ background: {card}; color: {text}; border: 1px solid {line}; padding: 4px; }}
"""

_now = LIGHT


def colour(name: str, opacity: float = 1) -> QColor:
    """One of `Colours`, as it is in the present theme."""
    shade = QColor(getattr(_now, name))
    shade.setAlphaF(opacity)
    return shade


def choose(theme: str) -> None:
    global _now
    hints = QGuiApplication.styleHints()
    system_is_dark = hints is not None and hints.colorScheme() == Qt.ColorScheme.Dark
    _now = DARK if theme == "dark" or (theme == "system" and system_is_dark) else LIGHT
    palette = QPalette(colour("well"), colour("page"))
    palette.setColor(QPalette.ColorRole.Base, colour("card"))
    palette.setColor(QPalette.ColorRole.Highlight, colour("accent"))
    palette.setColor(QPalette.ColorRole.PlaceholderText, colour("quiet"))
    QGuiApplication.setPalette(palette)


def dress(part: QWidget) -> None:
    """Give a widget and all in it the chosen theme, unless they have it."""
    if (sheet := SHEET.format(**asdict(_now), assets=ASSETS.as_posix())) != part.styleSheet():
        part.setStyleSheet(sheet)


def icon(name: str) -> QIcon:
    """In the quiet colour, and in the accent when its button is checked."""
    drawn, drawing = QIcon(), (ASSETS / f"{name}.svg").read_text(encoding="utf-8")
    for state, shade in ((QIcon.State.Off, _now.quiet), (QIcon.State.On, _now.accent)):
        large = drawing.replace("currentColor", shade).replace("<svg ", '<svg width="72" height="72" ')
        pixmap = QPixmap()
        pixmap.loadFromData(large.encode(), "svg")
        drawn.addPixmap(pixmap, state=state)
    return drawn
