//! Names that a language or its runtime provides.

/// Of Python 3.8 to 3.14 without the private ones, after those that code for Python 2 still names.
pub(super) const PYTHON_MODULES: &str = "\
    ConfigParser Queue StringIO UserDict cPickle cStringIO httplib urllib2 urlparse \
    abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit audioop base64 bdb \
    binascii binhex bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop collections \
    colorsys compileall compression concurrent configparser contextlib contextvars copy copyreg crypt csv ctypes \
    curses dataclasses datetime dbm decimal difflib dis distutils doctest dummy_threading email encodings ensurepip \
    enum errno faulthandler fcntl filecmp fileinput fnmatch formatter fractions ftplib functools gc genericpath \
    getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib \
    inspect io ipaddress itertools json keyword lib2to3 linecache locale logging lzma mailbox mailcap marshal math \
    mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode \
    operator optparse os ossaudiodev parser pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib \
    posix posixpath pprint profile pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re \
    readline reprlib resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site smtpd \
    smtplib sndhdr socket socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string \
    stringprep struct subprocess sunau symbol symtable sys sysconfig syslog tabnanny tarfile telnetlib tempfile \
    termios test textwrap this threading time timeit tkinter token tokenize tomllib trace traceback tracemalloc tty \
    turtle turtledemo types typing unicodedata unittest urllib uu uuid venv warnings wave weakref webbrowser winreg \
    winsound wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib zoneinfo";

pub(super) const PYTHON_FUNCTIONS: &str = "\
    abs aiter all anext any ascii basestring bin bool breakpoint buffer bytearray bytes callable chr classmethod cmp \
    compile complex copyright credits delattr dict dir display divmod enumerate eval exec execfile exit file filter \
    float format frozenset get_ipython getattr globals hasattr hash help hex id input int intern isinstance \
    issubclass iter len license list locals long map max memoryview min next object oct open ord pow print property \
    quit range raw_input reduce reload repr reveal_type reversed round set setattr slice sorted staticmethod str sum \
    super tuple type unichr unicode vars xrange zip";

/// `module=distribution`, where neither name holds the other.
pub(super) const PYTHON_ALIASES: &str = "\
    yaml=pyyaml PIL=pillow cv2=opencv sklearn=scikit-learn skimage=scikit-image bs4=beautifulsoup4 \
    Crypto=pycryptodome MySQLdb=mysqlclient OpenSSL=pyopenssl fitz=pymupdf rest_framework=djangorestframework \
    pkg_resources=setuptools bson=pymongo gridfs=pymongo mpl_toolkits=matplotlib win32api=pywin32 win32con=pywin32 \
    win32com=pywin32 botocore=boto3 werkzeug=flask jinja2=flask markupsafe=flask markupsafe=jinja2 \
    itsdangerous=flask click=flask starlette=fastapi pydantic=fastapi pydantic_core=pydantic urllib3=requests \
    numpy=pandas numpy=scipy numpy=torch asgiref=django kombu=celery \
    past=future";

/// With those that a host application supplies.
pub(super) const NODE_MODULES: &str = "\
    assert async_hooks buffer bun child_process cluster console constants crypto dgram diagnostics_channel dns \
    domain electron events fs http http2 https inspector k6 module net os path perf_hooks process punycode \
    querystring readline repl stream string_decoder sys timers tls trace_events tty url util v8 vm vscode wasi \
    worker_threads zlib";

/// The global ones whose names have a capital inside them.
pub(super) const JAVASCRIPT_FUNCTIONS: &str = "\
    addEventListener cancelAnimationFrame cancelIdleCallback clearImmediate clearInterval clearTimeout \
    createImageBitmap decodeURI decodeURIComponent dispatchEvent encodeURI encodeURIComponent getComputedStyle \
    getSelection importScripts isFinite isNaN matchMedia parseFloat parseInt postMessage queueMicrotask \
    removeEventListener reportError requestAnimationFrame requestIdleCallback scrollBy scrollTo setImmediate \
    setInterval setTimeout structuredClone";

/// The first components of their paths.
pub(super) const GO_PACKAGES: &str = "\
    C archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag fmt \
    go hash html image index io iter log maps math mime net os path plugin reflect regexp runtime slices sort \
    strconv strings structs sync syscall testing text time unicode unique unsafe weak";

pub(super) const RUST_CRATES: &str = "\
    std core alloc proc_macro test";
