from memdesk_console.cli import main

main()
