from matal_app.cli import main

main()
