"""Reading logs, cost tables and scrapes. The libraries that do the plumbing load when a file is first read."""

from batchlib.files.costs import read_cost as read_cost
from batchlib.files.costs import read_step_cost as read_step_cost
from batchlib.files.costs import step_cost_csv as step_cost_csv
from batchlib.files.logs import read_generation as read_generation
from batchlib.files.logs import read_workload as read_workload
from batchlib.files.options import LogOptions as LogOptions
from batchlib.files.public import fetch as fetch
from batchlib.files.public import is_fetched as is_fetched
from batchlib.files.public import public_file as public_file
from batchlib.files.recordings import recorded_load_test as recorded_load_test
from batchlib.files.recordings import recorded_scrapes as recorded_scrapes
from batchlib.files.recordings import recording as recording
from batchlib.files.scrapes import read_counters as read_counters

read_vllm_log = read_generation
