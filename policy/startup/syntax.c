#include "policy/startup/syntax.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"

#define BLANKS " \t\r"
#define WORD_ENDS BLANKS "\n;&|<>()"

struct open_document {
    struct redirection *redirection;
    bool strips_tabs;
};

struct parser {
    struct reading *reading;
    const char *at;
    int depth;
    bool failed;
    struct open_document *documents; /* that start on the next line */
    size_t document_count;
};

static const char *skip(const char *at, bool in_quotes, int depth);

static const char *skip_to(const char *at, char closing, int depth)
{
    while (*at && *at != closing)
        at = *at == '(' && closing == ')' && depth < READING_MAX_DEPTH ? skip_to(at + 1, ')', depth + 1)
                                                                       : skip(at, closing == '"', depth + 1);
    return at + (*at != '\0');
}

static const char *skip(const char *at, bool in_quotes, int depth)
{
    if (at[0] == '\\')
        return at + 1 + (at[1] != '\0');
    if (depth >= READING_MAX_DEPTH)
        return at + 1;
    if (at[0] == '\'' && !in_quotes) {
        at = strchrnul(at + 1, '\'');
        return at + (*at != '\0');
    }
    if (at[0] == '"' || at[0] == '`')
        return skip_to(at + 1, at[0], depth);
    if (at[0] == '$' && (at[1] == '(' || at[1] == '{'))
        return skip_to(at + 2, at[1] == '(' ? ')' : '}', depth);
    return at + 1;
}

const char *syntax_skip(const char *at)
{
    return skip(at, false, 0);
}

/* Parentheses belong to a word in NAME=(...), and in <(...). */
static const char *word_end(const char *start)
{
    const char *at = start;
    if ((at[0] == '<' || at[0] == '>' || at[0] == '(') && at[1] == '(')
        return skip_to(at + 1 + (at[0] != '('), ')', 0);
    while (*at && !strchr(WORD_ENDS, *at))
        at = at[0] == '=' && at[1] == '(' ? skip_to(at + 2, ')', 0) : syntax_skip(at);
    return at;
}

struct span syntax_next_word(const char **text)
{
    const char *start = *text;
    while (*start && (strchr(WORD_ENDS, *start) || text_starts_with(start, "\\\n")))
        start++;
    *text = word_end(start);
    return (struct span){start, (size_t)(*text - start)};
}

size_t syntax_name_length(const char *text)
{
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

static void skip_blanks(struct parser *parser)
{
    for (;; parser->at += 2) {
        parser->at += strspn(parser->at, BLANKS);
        if (!text_starts_with(parser->at, "\\\n"))
            break;
    }
    if (*parser->at == '#')
        parser->at = strchrnul(parser->at, '\n');
}

static bool take(struct parser *parser, const char *sign)
{
    skip_blanks(parser);
    bool found = text_starts_with(parser->at, sign);
    parser->at += found ? strlen(sign) : 0;
    return found;
}

static bool is_at_keyword(struct parser *parser, const char *keyword)
{
    skip_blanks(parser);
    return text_starts_with(parser->at, keyword) && strchr(WORD_ENDS, parser->at[strlen(keyword)]);
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
    return is_at_keyword(parser, keyword) && take(parser, keyword);
}

static void expect(struct parser *parser, const char *sign)
{
    parser->failed |= !take(parser, sign);
}

/* NULL if no word stands here. */
static const char *take_word(struct parser *parser)
{
    skip_blanks(parser);
    struct span word = {parser->at, (size_t)(word_end(parser->at) - parser->at)};
    parser->at += word.length;
    parser->failed |= !reading_spend(parser->reading, 4 * sizeof word);
    return word.length && !parser->failed ? reading_copy(parser->reading, word) : NULL;
}

static bool add_word(struct parser *parser, struct statement *statement, const char *word)
{
    if (word)
        *ARENA_PUSH(parser->reading->arena, statement->words, statement->word_count) = word;
    return word != NULL;
}

static void read_document(struct parser *parser, const struct open_document *document)
{
    struct redirection *redirection = document->redirection;
    struct buf *last = reading_buffer(parser->reading), *text = reading_buffer(parser->reading);
    for (const char *letter = redirection->word; *letter; letter++)
        if (strchr("'\"\\", *letter))
            redirection->kind = REDIRECT_LITERAL_DOCUMENT;
        else
            buf_add(last, letter, 1);
    while (*parser->at) {
        parser->at += document->strips_tabs ? strspn(parser->at, "\t") : 0;
        struct span line = {parser->at, strcspn(parser->at, "\n")};
        parser->at += line.length + (line.at[line.length] != '\0');
        if (line.length == last->length && span_is(line, buf_text(last)))
            break;
        reading_add(parser->reading, text, (struct span){line.at, (size_t)(parser->at - line.at)});
    }
    redirection->word = buf_text(text);
}

static void skip_lines(struct parser *parser)
{
    while (take(parser, "\n")) {
        for (size_t i = 0; i < parser->document_count; i++)
            read_document(parser, &parser->documents[i]);
        parser->documents = NULL;
        parser->document_count = 0;
    }
}

static bool take_redirection(struct parser *parser, struct statement *statement)
{
    static const struct {
        const char *sign;
        enum redirection_kind kind;
    } signs[] = {{"<<<", REDIRECT_STRING}, {"<<-", REDIRECT_DOCUMENT}, {"<<", REDIRECT_DOCUMENT},
                 {"<&", REDIRECT_READ},    {"<", REDIRECT_READ},       {"&>>", REDIRECT_APPEND},
                 {"&>", REDIRECT_WRITE},   {">>", REDIRECT_APPEND},    {">&", REDIRECT_DISCARD},
                 {">|", REDIRECT_WRITE},   {">", REDIRECT_WRITE}};
    skip_blanks(parser);
    char descriptor = isdigit((unsigned char)*parser->at) ? *parser->at : '\0';
    const char *at = parser->at + (descriptor != '\0');
    size_t i = 0;
    while (i < COUNT_OF(signs) && !text_starts_with(at, signs[i].sign))
        i++;
    if (i == COUNT_OF(signs) || at[1] == '(')
        return false;
    parser->at = at + strlen(signs[i].sign);
    struct redirection *redirection = ARENA_NEW(parser->reading->arena, struct redirection, 1);
    *redirection = (struct redirection){NULL, signs[i].kind, take_word(parser)};
    parser->failed |= !redirection->word;
    if (parser->failed)
        return false;
    if (redirection->kind == REDIRECT_DOCUMENT)
        *ARENA_PUSH(parser->reading->arena, parser->documents, parser->document_count) =
            (struct open_document){redirection, text_equal(signs[i].sign, "<<-")};
    struct redirection **end = &statement->redirections;
    while (*end && reading_spend(parser->reading, 1))
        end = &(*end)->next;
    if (descriptor <= '1')
        *end = redirection;
    return true;
}

static struct statement *new_statement(struct parser *parser, enum statement_kind kind)
{
    parser->failed |= !reading_spend(parser->reading, sizeof(struct statement));
    struct statement *statement = ARENA_NEW(parser->reading->arena, struct statement, 1);
    statement->kind = kind;
    return statement;
}

static struct statement *parse_list(struct parser *parser);
static struct statement *parse_statement(struct parser *parser);

static struct statement *parse_until(struct parser *parser, const char *closing)
{
    struct statement *list = parse_list(parser);
    expect(parser, closing);
    return list;
}

static struct statement *parse_if(struct parser *parser)
{
    struct statement *first = NULL, **next = &first;
    do {
        *next = new_statement(parser, STATEMENT_IF);
        (*next)->condition = parse_until(parser, "then");
        (*next)->body = parse_list(parser);
        next = &(*next)->otherwise;
    } while (!parser->failed && take_keyword(parser, "elif"));
    if (take_keyword(parser, "else"))
        *next = parse_list(parser);
    expect(parser, "fi");
    return first;
}

static struct statement *parse_while(struct parser *parser, enum statement_kind kind)
{
    struct statement *statement = new_statement(parser, kind);
    statement->condition = parse_until(parser, "do");
    statement->body = parse_until(parser, "done");
    return statement;
}

static struct statement *parse_for(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_FOR);
    parser->failed |= !add_word(parser, statement, take_word(parser));
    if (take_keyword(parser, "in"))
        while (add_word(parser, statement, take_word(parser)))
            continue;
    else
        add_word(parser, statement, "\"$@\"");
    (void)take(parser, ";");
    skip_lines(parser);
    expect(parser, "do");
    statement->body = parse_until(parser, "done");
    return statement;
}

static struct statement *parse_case(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_CASE), **next = &statement->body;
    parser->failed |= !add_word(parser, statement, take_word(parser));
    skip_lines(parser);
    expect(parser, "in");
    for (skip_lines(parser); !parser->failed && !take_keyword(parser, "esac"); skip_lines(parser)) {
        *next = new_statement(parser, STATEMENT_ARM);
        (void)take(parser, "(");
        while (add_word(parser, *next, take_word(parser)) && take(parser, "|"))
            continue;
        expect(parser, ")");
        (*next)->body = parse_list(parser);
        (void)(take(parser, ";;&") || take(parser, ";;") || take(parser, ";&"));
        next = &(*next)->next;
    }
    return statement;
}

static struct statement *parse_function(struct parser *parser, struct statement *statement)
{
    statement->kind = STATEMENT_FUNCTION;
    if (take(parser, "("))
        expect(parser, ")");
    skip_lines(parser);
    parser->failed |= statement->word_count != 1;
    statement->body = parse_statement(parser);
    return statement;
}

/* Within `[[ ]]` an operator is a word. */
static void parse_double_bracket(struct parser *parser, struct statement *statement)
{
    add_word(parser, statement, "[[");
    for (skip_lines(parser); !parser->failed && !take_keyword(parser, "]]"); skip_lines(parser)) {
        if (add_word(parser, statement, take_word(parser)))
            continue;
        struct span sign = {parser->at, strspn(parser->at, "&|<>()")};
        parser->at += sign.length;
        parser->failed |= !sign.length;
        add_word(parser, statement, reading_copy(parser->reading, sign));
    }
}

static struct statement *parse_simple(struct parser *parser)
{
    struct statement *statement = new_statement(parser, STATEMENT_SIMPLE);
    bool is_function = take_keyword(parser, "function");
    const char *start = parser->at;
    if (take_keyword(parser, "[["))
        parse_double_bracket(parser, statement);
    while (take_redirection(parser, statement) || add_word(parser, statement, take_word(parser))) {
        skip_blanks(parser);
        if (is_function || *parser->at == '(')
            return parse_function(parser, statement);
    }
    parser->failed |= parser->at == start;
    return statement;
}

static struct statement *parse_block(struct parser *parser, enum statement_kind kind, const char *closing)
{
    struct statement *statement = new_statement(parser, kind);
    statement->body = parse_until(parser, closing);
    return statement;
}

static struct statement *parse_statement(struct parser *parser)
{
    if (parser->failed || parser->depth == READING_MAX_DEPTH) {
        parser->failed = true;
        return new_statement(parser, STATEMENT_GROUP);
    }
    parser->depth++;
    struct statement *statement = take_keyword(parser, "if")      ? parse_if(parser)
                                  : take_keyword(parser, "while") ? parse_while(parser, STATEMENT_WHILE)
                                  : take_keyword(parser, "until") ? parse_while(parser, STATEMENT_UNTIL)
                                  : take_keyword(parser, "for")   ? parse_for(parser)
                                  : take_keyword(parser, "case")  ? parse_case(parser)
                                  : take_keyword(parser, "{")     ? parse_block(parser, STATEMENT_GROUP, "}")
                                  : !text_starts_with(parser->at, "((") && take(parser, "(")
                                      ? parse_block(parser, STATEMENT_SUBSHELL, ")")
                                      : parse_simple(parser);
    while (take_redirection(parser, statement))
        continue;
    parser->depth--;
    return statement;
}

static bool is_at_end_of_list(struct parser *parser)
{
    static const char *const closers[] = {"then", "elif", "else", "fi", "do", "done", "esac", "}"};
    skip_lines(parser);
    for (size_t i = 0; i < COUNT_OF(closers); i++)
        if (is_at_keyword(parser, closers[i]))
            return true;
    return parser->failed || strchr(");", *parser->at);
}

static enum joint take_joint(struct parser *parser)
{
    if (take(parser, "&&"))
        return JOINT_AND;
    if (take(parser, "||"))
        return JOINT_OR;
    if (take(parser, "|&") || take(parser, "|"))
        return JOINT_PIPE;
    if (!text_starts_with(parser->at, ";;") && !text_starts_with(parser->at, ";&"))
        (void)(take(parser, ";") || take(parser, "&"));
    return JOINT_THEN;
}

static struct statement *parse_list(struct parser *parser)
{
    struct statement *first = NULL, **next = &first;
    while (!is_at_end_of_list(parser)) {
        bool negated = take_keyword(parser, "!");
        struct statement *statement = parse_statement(parser);
        if (parser->failed)
            break;
        statement->negated = negated;
        statement->joint = take_joint(parser);
        *next = statement;
        next = &statement->next;
    }
    return first;
}

struct statement *syntax_parse(struct reading *reading, const char *script, bool *whole)
{
    struct parser parser = {
        .reading = reading, .at = script, .failed = !reading_spend(reading, strlen(script))};
    struct statement *list = parse_list(&parser);
    *whole = !parser.failed && !*parser.at;
    return list;
}
