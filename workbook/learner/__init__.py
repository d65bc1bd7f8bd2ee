"""One person's work folder and progress, and the servers that show the course to them or to a room."""

from workbook.learner.folder import bring_up_to_date as bring_up_to_date
from workbook.learner.home import home_page as home_page
from workbook.learner.home import to_practise as to_practise
from workbook.learner.servers import launch as launch
from workbook.learner.servers import present as present
