"""Makes the attempt whose ticket it is given, as a run's process does, without Dagster's start."""

import os
import sys

from tajo_dagster.operations.runs import work
from tajo_dagster.operations.services import Services
from tajo_dagster.store.attempts import Attempts
from tajo_dagster.store.migrate import open_database

if __name__ == "__main__":
    database = open_database(os.environ["TAJO_DATABASE_URL"])
    summary = work(Services(database), Attempts(database).get(sys.argv[1]))
    print(summary.message)
    sys.exit(summary.exit_code)
