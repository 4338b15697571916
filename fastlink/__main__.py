from fastlink.cli import main

raise SystemExit(main())
