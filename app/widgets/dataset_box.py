"""Choosing a dataset: from the user's own, by a new name, or as a folder anywhere."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QRegularExpression, Qt
from PyQt6.QtGui import QRegularExpressionValidator
from PyQt6.QtWidgets import QComboBox, QFileDialog, QInputDialog, QLineEdit, QSizePolicy, QWidget

from worldsim.app.shelf import dataset_names
from worldsim.app.widgets.parts import open_dialog

# With a slash, a name would be a path from the working folder, which a window does not show.
NAME = QRegularExpression(r"[^/\\\x00-\x1f]*")


def ask_for_path(
    parent: QWidget, title: str, chosen: Callable[[Path], object], files: str | None = None
) -> None:
    """A folder, or one of `files`."""
    dialog = QFileDialog(parent, title, filter=files or "")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile if files else QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda path: chosen(Path(path)))
    open_dialog(dialog, parent)


class DatasetBox(QComboBox):
    NEW, BROWSE = 1, 2

    def __init__(self, chosen: Callable[[str | Path], object], can_create: bool) -> None:
        super().__init__()
        self._chosen, self._can_create = chosen, can_create
        self._name: str | None = None
        self.setAccessibleName("Dataset")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.activated.connect(self._pick)

    def present(self, name: str) -> None:
        if name != self._name:
            self._name = name
            self._fill([])

    def showPopup(self) -> None:
        self._fill(dataset_names())
        super().showPopup()

    def wheelEvent(self, event: object) -> None:
        """A stray turn of the wheel must not change where takes go."""

    def _fill(self, others: list[str]) -> None:
        self.clear()
        for name in dict.fromkeys([self._name or "", *others]):
            self.addItem(Path(name).name, name)
        self.insertSeparator(self.count())
        if self._can_create:
            self.addItem("New dataset…", self.NEW)
        self.addItem("Another folder…", self.BROWSE)

    def _pick(self, index: int) -> None:
        picked = self.itemData(index)
        self.setCurrentIndex(0)
        if picked == self.NEW:
            dialog = QInputDialog(self)
            dialog.setWindowTitle("New dataset")
            dialog.setLabelText("Name of the new dataset")
            dialog.setTextValue("")  # which makes its field
            for field in dialog.findChildren(QLineEdit):
                field.setValidator(QRegularExpressionValidator(NAME, dialog))
            dialog.textValueSelected.connect(lambda name: self._chosen(name.strip()))
            open_dialog(dialog, self)
        elif picked == self.BROWSE:
            ask_for_path(self, "A dataset's folder", self._chosen)
        elif picked != self._name:
            self._chosen(picked)
