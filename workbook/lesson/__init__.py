"""What a lesson's cells call: predictions, and results that are stored for when their data is absent."""

from workbook.lesson.pages import WAKE as WAKE
from workbook.lesson.prediction import Prediction as Prediction
from workbook.lesson.prediction import every_prediction as every_prediction
from workbook.lesson.prediction import find as find
from workbook.lesson.prediction import predictions as predictions
from workbook.lesson.stored import LABEL as LABEL
from workbook.lesson.stored import show_stored as show_stored
from workbook.lesson.widget import Ask as Ask
