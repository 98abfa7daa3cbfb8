"""Light and dark looks, following the system unless the user picks one."""

from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication
from qtawesome.iconic_font import IconicFont


@dataclass(frozen=True)
class Theme:
    window: str
    surface: str
    """Plots, fields and tables."""
    hover: str
    border: str
    grid: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_soft: str
    on_accent: str
    warning: str
    danger: str
    danger_soft: str


LIGHT = Theme(
    *("#f4f5f8", "#ffffff", "#e7eaf0", "#d5d9e2", "#edeff4", "#1d2330", "#5d6679", "#a3aab8"),
    *("#2563d9", "#dfe9fc", "#ffffff", "#9a5b00", "#b42318", "#fde8e6"),
)
DARK = Theme(
    *("#1f232c", "#15181f", "#2e3441", "#39404f", "#232833", "#e6e9f0", "#9aa3b5", "#5c6577"),
    *("#6aa1ff", "#263a5e", "#0c1424", "#f2b654", "#ff9389", "#48252a"),
)

_current: list[Theme] = []
_magnification = [1.0]
# qtawesome reads these at each paint, so changing them recolours every icon.
_inks = {role: QColor() for role in ("text", "muted", "faint", "accent", "on_accent")}


def current() -> Theme:
    return _current[0] if _current else LIGHT


def magnification() -> float:
    """How much larger than usual marks and their type are drawn."""
    return _magnification[0]


def magnify(for_a_hall: bool) -> None:
    _magnification[0] = 2.0 if for_a_hall else 1.0


class _BundledFont(IconicFont):  # type: ignore[misc]
    def _install_fonts(self, fonts_directory: str, system_wide: bool = False) -> str:
        """On Windows, qtawesome would copy all its fonts into the user's profile for good."""
        return fonts_directory


@cache
def _icon_font() -> IconicFont:
    """`qtawesome.icon` would load all twelve of its fonts, which is a tenth of the start-up."""
    names = [each.name for each in (files("qtawesome") / "fonts").iterdir()]
    ours = [name for name in names if name.startswith("materialdesignicons6")]
    font, charmap = (next(name for name in ours if name.endswith(end)) for end in (".ttf", ".json"))
    return _BundledFont(("mdi6", font, charmap))


def icon(name: str, ink: str = "text") -> QIcon:
    """A Material Design icon that follows the theme. `ink` names one of the theme's colours."""
    made: QIcon = _icon_font().icon(f"mdi6.{name}", color=_inks[ink], color_disabled=_inks["faint"])
    return made


def resource(name: str) -> str:
    return str(files("kmeans_studio.resources") / name)


def apply(choice: str) -> None:
    """`choice` is light, dark or system."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    system_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK if choice == "dark" or (choice == "system" and system_dark) else LIGHT
    if _current == [theme]:
        return
    if not _current:
        app.setStyle("Fusion")
    _current[:] = [theme]
    for role, ink in _inks.items():
        ink.setRgba(QColor(getattr(theme, role)).rgba())
    app.setPalette(_palette(theme))
    folder = resource("").replace("\\", "/").rstrip("/")
    app.setStyleSheet(_style().substitute(asdict(theme), resources=folder))


@cache
def _style() -> Template:
    return Template((files("kmeans_studio.resources") / "style.qss").read_text("utf-8"))


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.window))
    inks = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for colour, roles in (
        (theme.window, (role.Window, role.Button, role.AlternateBase)),
        (theme.surface, (role.Base, role.ToolTipBase)),
        (theme.text, inks),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        (theme.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in inks:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.faint))
    return palette
