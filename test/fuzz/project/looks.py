"""The pieces that look at the grid a, or leave the time loop."""
from .pieces import Piece

WAIT = "while (!__atomic_exchange_n(&w->answered, 0, __ATOMIC_ACQUIRE)) {}"


def looks(g, callees):
    """`callees` are pieces that a callback or a thread may run."""
    spot, row, bytes_in_row = g.spot("a"), g.row("a"), f"n{g.rank - 1} * sizeof(T)"
    listed = g.at("a", [f"w->list[s][{d}]" for d in range(g.rank)])
    callee = g.rng.choice(callees)

    def look(kind, body, **traits):
        return Piece("Look", kind, body, **traits)

    def helped(kind, ask):
        return look(kind, f"w->question = p;\n{ask}\n{WAIT}", needs_helper=True)

    return [
        look("probe", f"see(w, {spot});"),
        look("stored_probe", f"w->trace[t] = {spot};"),
        look("receivers", f"for (int s = 0; s < Listed; ++s) w->history[t] += {listed};"),
        look("branch", f"if ({spot} > {g.spot('c')}) w->alpha = w->weights[t % 6];"),
        look("volatile", f"see(w, *(volatile T *)&{spot});"),
        look("other_type", f"see(w, ((unsigned char *)&{spot})[p->choice % sizeof(T)]);"),
        look("norm", f"double r = 0;\n{g.box()} r += {g.at('a')};\nw->history[t] = r;"),
        look("residual", 'printf("residual %a %a\\n", w->residual, w->history[t / 2]);'),
        look("printf", f'printf("step %d %a\\n", t, (double){spot});'),
        look("string", f'printf("%d\\n", snprintf(NULL, 0, "%.9s", (char *)&{g.spot("c")}));\n'
             f"see(w, strnlen((char *){row}, {bytes_in_row}));"),
        look("stream", f'std::cout << "step " << t << std::hexfloat << " " << (double){spot}'
             " << std::endl;", is_cxx=True, headers=("iostream",)),
        look("fwrite", "static FILE *file;\n"
             "if (!file) file = open_memstream(&NAME_text, &NAME_size);\n"
             f"rewind(file), fwrite({row}, 1, {bytes_in_row}, file), fflush(file);\n"
             "w->digest += hashOf(NAME_text, NAME_size);",
             preamble="static char *NAME_text;\nstatic size_t NAME_size;"),
        look("system_call", "static int ends[2];\nif (!ends[1] && pipe(ends)) abort();\n"
             f"if (write(ends[1], &{spot}, sizeof(T)) < 0 || read(ends[0], &{g.spot('c')},"
             " sizeof(T)) < 0) abort();"),
        look("memcpy", f"T kept[4];\nmemcpy(kept, &{spot}, sizeof(T) * (1 + p->side));\n"
             "see(w, kept[p->side]);"),
        look("memcmp", f"see(w, memcmp({row}, {g.row('c')}, {bytes_in_row}) > 0);"),
        look("algorithm", f"see(w, *std::max_element({row}, {row} + n{g.rank - 1}));\n"
             f"std::reverse({g.row('c')}, {g.row('c')} + 5);", is_cxx=True, headers=("algorithm",)),
        look("clock", "struct timespec now;\nclock_gettime(CLOCK_MONOTONIC, &now);\n"
             'if (now.tv_sec < 0 || clock() < 0) fprintf(stderr, "no clock\\n"), exit(1);'),
        look("outside", "w->digest += hashOf(w->grids[p->from].cells, w->size * sizeof(T));"),
        look("pure", f"see(w, peekAt(&{spot}));"),
        look("by_value", f"NAME_take(w, *(struct NAME_row *){row});",
             preamble="struct NAME_row { T cells[6]; };\n__attribute__((noinline))\n"
             "void NAME_take(World *w, struct NAME_row row) { see(w, row.cells[w->t % 6]); }"),
        look("returned", f"struct NAME_row row = NAME_make({g.row('c')});\n"
             f"memcpy({row}, &row, sizeof row);",
             preamble="struct NAME_row { T cells[6]; };\n__attribute__((noinline))\n"
             "struct NAME_row NAME_make(const T *from) {\n  struct NAME_row row;\n"
             "  for (int x = 0; x < 6; ++x) row.cells[x] = from[5 - x];\n  return row;\n}"),
        look("variadic", f"NAME_show(w, &{spot});", headers=("stdarg.h",),
             preamble="static void NAME_show(World *w, ...) {\n  va_list rest;\n"
             "  va_start(rest, w);\n  see(w, *va_arg(rest, T *));\n  va_end(rest);\n}"),
        look("recursive", f"see(w, NAME_sum({row}, n{g.rank - 1}));",
             preamble="static double NAME_sum(const T *x, int n) {\n"
             "  return n == 1 ? *x : NAME_sum(x, n / 2) + NAME_sum(x + n / 2, n - n / 2);\n}"),
        look("exchanged", f"T old, next = w->alpha;\n__atomic_exchange(&{spot}, &next, &old,"
             " __ATOMIC_RELAXED);\nsee(w, old);"),
        look("gathered", f"double r = 0;\nfor (int s = 0; s < 9; ++s)\n"
             f"  r += ({row})[(int)(s * (1 + {g.spot('c')} * 0.001)) % 6];\nsee(w, r);"),
        look("own_stream", f"struct Sink : std::streambuf {{\n  T *cell;\n"
             "  int overflow(int letter) override { return see(&world, *cell), letter; }\n};\n"
             "static Sink sink;\nstatic std::ostream out(&sink);\n"
             f'sink.cell = &{spot};\nout << "step " << t;', is_cxx=True, headers=("ostream",)),
        look("callback", f"callBack({callee.name}, w, p);", needs_distinct=callee.needs_distinct),
        look("qsort", "int order[] = {5, 3, 1, 0, 2, 4};\n"
             f"NAME_cells = {row};\nqsort(order, 6, sizeof(int), NAME_compare);\n"
             "see(w, order[0] + 6 * order[3]);",
             preamble="static T *NAME_cells;\n"
             "static int NAME_compare(const void *x, const void *y) {\n"
             "  T left = NAME_cells[*(const int *)x], right = NAME_cells[*(const int *)y];\n"
             "  return see(&world, left), (left > right) - (left < right);\n}"),
        look("signal", "w->question = p;\nraise(SIGURG);\n"
             "__atomic_signal_fence(__ATOMIC_SEQ_CST);"),
        look("thread", "pthread_t thread;\n"
             "if (pthread_create(&thread, NULL, NAME_start, (void *)p)) abort();\n"
             "pthread_join(thread, NULL);", needs_distinct=callee.needs_distinct,
             preamble="static void *NAME_start(void *p) {\n  for (int n = 0; n < 3; ++n) "
             f"{callee.name}(&world, (const Act *)p);\n  return NULL;\n}}"),
        look("team", "#pragma omp parallel\n#pragma omp single\n#pragma omp task\n"
             f"see(w, {spot});"),
        helped("atomic", "__atomic_store_n(&w->askedByAtomic, 1, __ATOMIC_RELEASE);"),
        helped("semaphore", "sem_post(&w->askedBySemaphore);"),
        helped("lock", "pthread_mutex_lock(&w->lock), w->askedUnderLock = 1;\n"
               "pthread_mutex_unlock(&w->lock);"),
    ]


def escapes(g, may_throw):
    spot = g.spot("a")
    pieces = [Piece("Escape", "exit", "exit(0);"),
              Piece("Escape", "longjmp", "longjmp(*w->landing, 1);"),
              Piece("Escape", "break", f"w->stops = {spot} != w->alpha;")]
    throws = [Piece("Escape", "throw", "throw t;", is_cxx=True),
              Piece("Escape", "unwind", "struct Guard {\n  World *w;\n  T *cell;\n"
                    f"  ~Guard() {{ see(w, *cell); }}\n}} guard{{w, &{spot}}};\nthrow t;",
                    is_cxx=True)]
    return pieces + throws * may_throw
