from sprint.cli import main

main()
