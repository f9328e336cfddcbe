// Facts about Java, from the compiler's tree API. ../facts.rs gives the format.

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.sun.source.tree.*;
import com.sun.source.util.JavacTask;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.net.URI;
import java.util.*;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.lang.model.element.Modifier;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

record Facts(String text, CompilationUnitTree unit, SourcePositions positions) {
  public static void main(String[] arguments) throws IOException {
    String[] input = new String(System.in.readAllBytes(), UTF_8).split("\0", -1);
    List<Object> files = new ArrayList<>();
    for (int at = 0; at + 1 < input.length; at += 2) {
      files.add(Map.of("path", input[at], "declarations", read(input[at + 1])));
    }
    System.out.print(json(files));
  }

  static List<Map<String, Object>> read(String text) throws IOException {
    var source =
        new SimpleJavaFileObject(URI.create("text:/A.java"), JavaFileObject.Kind.SOURCE) {
          @Override
          public CharSequence getCharContent(boolean ignoreErrors) {
            return text;
          }
        };
    var task =
        (JavacTask)
            ToolProvider.getSystemJavaCompiler()
                .getTask(null, null, null, null, null, List.of(source));
    CompilationUnitTree unit = task.parse().iterator().next();
    return new Facts(text, unit, Trees.instance(task).getSourcePositions())
        .scope(unit.getTypeDecls(), null);
  }

  static String json(Object value) {
    if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream()
          .map(entry -> json(entry.getKey()) + ":" + json(entry.getValue()))
          .collect(joining(",", "{", "}"));
    }
    if (value instanceof List<?> list) {
      return list.stream().map(Facts::json).collect(joining(",", "[", "]"));
    }
    if (value instanceof String string) {
      return string
          .chars()
          .mapToObj(unit -> String.format("\\u%04x", unit))
          .collect(joining("", "\"", "\""));
    }
    return value.toString();
  }

  int start(Tree node) {
    return (int) positions.getStartPosition(unit, node);
  }

  int end(Tree node) {
    return (int) positions.getEndPosition(unit, node);
  }

  List<Integer> span(Tree node) {
    return List.of(start(node), end(node));
  }

  /** The tree has no position for names and keywords. */
  Matcher find(String pattern, int from) {
    Matcher matcher = Pattern.compile(pattern).matcher(text);
    if (!matcher.find(from)) {
      throw new IllegalStateException("no " + pattern + " after offset " + from);
    }
    return matcher;
  }

  static String list(String open, List<?> items, String close) {
    return items.isEmpty()
        ? ""
        : items.stream().map(Object::toString).collect(joining(", ", open, close));
  }

  static String keywords(ModifiersTree modifiers) {
    return modifiers.getFlags().stream().map(flag -> flag + " ").collect(joining());
  }

  boolean isConstant(Tree member) {
    return member instanceof VariableTree field && end(field.getType()) < 0;
  }

  /** Its parameters are those of its record, and are not written. */
  boolean isCompactConstructor(Tree member) {
    return member instanceof MethodTree method
        && method.getParameters().stream().anyMatch(param -> end(param) < 0);
  }

  static String components(ClassTree type) {
    return type.getMembers().stream()
        .flatMap(member -> member instanceof VariableTree field ? Stream.of(field) : Stream.empty())
        .filter(field -> !field.getModifiers().getFlags().contains(Modifier.STATIC))
        .map(field -> field.getType() + " " + field.getName())
        .collect(joining(", ", "(", ")"));
  }

  static ModifiersTree modifiers(Tree node) {
    return node instanceof ClassTree type
        ? type.getModifiers()
        : node instanceof MethodTree method
            ? method.getModifiers()
            : node instanceof VariableTree field ? field.getModifiers() : null;
  }

  List<Map<String, Object>> scope(List<? extends Tree> members, ClassTree owner) {
    boolean inInterface = owner != null && owner.getKind() == Tree.Kind.INTERFACE;
    List<Map<String, Object>> found = new ArrayList<>();
    for (Tree member : members) {
      ModifiersTree modifiers = modifiers(member);
      if (modifiers == null
          || isConstant(member)
          || isCompactConstructor(member)
          || member.getKind() == Tree.Kind.ANNOTATION_TYPE) {
        continue;
      }
      Set<Modifier> flags = modifiers.getFlags();
      if (!(flags.contains(Modifier.PUBLIC)
          || flags.contains(Modifier.PROTECTED)
          || inInterface && !flags.contains(Modifier.PRIVATE))) {
        continue;
      }
      int after = Math.max(start(member), end(modifiers));
      Map<String, Object> facts = new HashMap<>(Map.of("span", span(member)));
      if (flags.contains(Modifier.PUBLIC) && !inInterface) {
        int keyword = text.lastIndexOf("public", after - "public".length());
        facts.put("hide", List.of(keyword, keyword + "public".length(), ""));
      }
      CharSequence name;
      if (member instanceof ClassTree type) {
        name = type.getSimpleName();
        type(type, facts, found);
      } else if (member instanceof MethodTree method) {
        name = method.getReturnType() == null ? owner.getSimpleName() : method.getName();
        method(method, name, facts);
      } else {
        VariableTree field = (VariableTree) member;
        name = field.getName();
        facts.put("contract", keywords(modifiers) + field.getType() + " " + name);
        facts.put("types", typeSpans(List.of(field)));
      }
      Matcher written =
          find(
              "\\b"
                  + Pattern.quote(name.toString())
                  + (member instanceof MethodTree ? "(?=\\s*\\()" : "\\b"),
              after);
      facts.put("name", List.of(written.start(), written.end()));
      found.add(facts);
    }
    return found;
  }

  /** Leaves out types that are written around the name, as in {@code int a[]}. */
  List<List<Integer>> typeSpans(List<? extends VariableTree> variables) {
    return variables.stream()
        .filter(
            variable ->
                end(variable.getType()) < end(variable)
                    && !text.substring(start(variable.getType()), end(variable.getType()))
                        .contains(" " + variable.getName()))
        .map(variable -> span(variable.getType()))
        .toList();
  }

  static String signature(MethodTree method, CharSequence name) {
    String result = method.getReturnType() == null ? "" : method.getReturnType() + " ";
    return keywords(method.getModifiers())
        + list("<", method.getTypeParameters(), "> ")
        + result
        + name
        + "("
        + list("", method.getParameters(), "")
        + ")"
        + list(" throws ", method.getThrows(), "");
  }

  void method(MethodTree method, CharSequence name, Map<String, Object> facts) {
    var params = method.getParameters();
    facts.put("contract", signature(method, name));
    facts.put("params", params.stream().map(this::span).toList());
    facts.put("types", typeSpans(params));
    if (!params.isEmpty()) {
      facts.put("add_param", List.of(start(params.get(0)), start(params.get(0)), "Added added, "));
    }
    if (method.getReturnType() != null) {
      facts.put("result", span(method.getReturnType()));
    }
    if (method.getBody() != null) {
      String body = method.getBody().toString();
      facts.put("body", span(method.getBody()));
      facts.put(
          "placeholder",
          body.matches(
              "(?si)\\{\\s*throw new"
                  + " .*(UnsupportedOperationException\\(\\)|not.?implemented|todo).*"));
    }
  }

  void type(ClassTree type, Map<String, Object> facts, List<Map<String, Object>> found) {
    boolean isInterface = type.getKind() == Tree.Kind.INTERFACE;
    String head =
        keywords(type.getModifiers())
            + type.getKind().toString().toLowerCase()
            + " "
            + type.getSimpleName()
            + list("<", type.getTypeParameters(), ">")
            + (type.getKind() == Tree.Kind.RECORD ? components(type) : "")
            + (type.getExtendsClause() == null ? "" : " extends " + type.getExtendsClause())
            + list(isInterface ? " extends " : " implements ", type.getImplementsClause(), "");
    List<Tree> closed = new ArrayList<>();
    List<String> listed = new ArrayList<>();
    for (Tree member : type.getMembers()) {
      if (isConstant(member)) {
        closed.add(member);
        listed.add(((VariableTree) member).getName() + ",");
      } else if (isInterface
          && member instanceof MethodTree method
          && !keywords(method.getModifiers()).matches(".*(private|static).*")) {
        closed.add(member);
        listed.add(signature(method, method.getName()) + ";");
      }
    }
    facts.put(
        "contract",
        head + (closed.isEmpty() ? " { ... }" : " { " + String.join("\n", listed) + " }"));
    if (!closed.isEmpty()) {
      int first = start(closed.get(0));
      facts.put("members", closed.stream().map(this::span).toList());
      facts.put("add_member", List.of(first, first, isInterface ? "void added(); " : "ADDED, "));
    }
    String opening = type.getKind() == Tree.Kind.ENUM ? " { ;\n" : " {\n";
    for (Map<String, Object> member : scope(type.getMembers(), type)) {
      member.put("contract", head + opening + member.get("contract") + "\n...\n}");
      found.add(member);
    }
  }
}
