"""`python -m echolyap`."""

from echolyap.cli import main

raise SystemExit(main())
