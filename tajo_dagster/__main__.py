from tajo_dagster.cli import main

main()
