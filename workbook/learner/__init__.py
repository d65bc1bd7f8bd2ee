"""One person's work folder and progress, and the servers that show the course to them or to a room."""

from workbook.learner.folder import bring_up_to_date
from workbook.learner.home import home_page, to_practise
from workbook.learner.servers import launch, present

__all__ = ["bring_up_to_date", "home_page", "launch", "present", "to_practise"]
