"""The page in the browser that `frugalfit open` starts. It needs the extra `web`.

It is a front, like the command line: it reads forms, calls `Campaign`, and shows what comes back.

| file | its job |
|---|---|
| `server.py`, `guard.py` | They listen on this computer alone, and let in only the person who has the printed address. |
| `app.py`, `replies.py` | They join the screens into one Flask application, and turn outcomes and refusals into replies. |
| `folder.py`, `study.py` | They hold the folder's studies and uploads, and keep each study's model between requests. |
| `front.py`, `forms.py` | They word the options that messages name, and read those options from forms. |
| `starting.py`, `recording.py`, `answering.py`, `what_if.py`, `browsing.py`, `configuring.py` | Each has a few screens. |

The server renders all HTML, with Jinja's escaping. `static/page.js` sends forms, shows progress and keeps drafts.
"""
