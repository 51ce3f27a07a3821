# Tajo replaces its copy of this file in TAJO_HOME. Delete this line there to keep your edits.
load_from:
  - python_module:
      module_name: tajo_dagster.defs.location
      location_name: tajo
