"""Taking hand-ins into the course folder.

`arrival` unpacks an `archive`, which `platforms` or `folders` sort by sender. `senders` says which student each is.
`filing` stores the files, and `receipts` what else is known of them. From those and the `roster`, `people` knows who is who.
"""

from workbook.classroom.intake import archive as archive
from workbook.classroom.intake import filing as filing
from workbook.classroom.intake import names as names
from workbook.classroom.intake import people as people
from workbook.classroom.intake import receipts as receipts
from workbook.classroom.intake import roster as roster
from workbook.classroom.intake import senders as senders
from workbook.classroom.intake.arrival import Parcel as Parcel
from workbook.classroom.intake.arrival import unpacked as unpacked
from workbook.classroom.intake.folders import Sorter as Sorter
from workbook.classroom.intake.people import Register as Register
from workbook.classroom.intake.senders import Senders as Senders
