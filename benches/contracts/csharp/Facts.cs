// Facts about C#, from Roslyn, with no symbol defined. ../facts.rs gives the format.

using System.Text.Json;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;
using Microsoft.CodeAnalysis.Text;
using Facts = System.Collections.Generic.Dictionary<string, object?>;

var inputs = JsonSerializer.Deserialize<List<Dictionary<string, string>>>(Console.OpenStandardInput())!;
Console.Write(JsonSerializer.Serialize(inputs.Select(input => new
{
    path = input["path"],
    declarations = Scope(CSharpSyntaxTree.ParseText(input["text"]).GetCompilationUnitRoot().Members, false),
})));

static int[] Span(TextSpan span) => [span.Start, span.End];

static object[] Insert(int at, string text) => [at, at, text];

// The tokens with one space between them, whatever the layout, comments and attributes were.
static string Print(params SyntaxNode?[] nodes) => string.Join(" ", nodes
    .SelectMany(node => node?.DescendantTokens(inner => inner is not AttributeListSyntax) ?? [])
    .Select(token => token.Text));

static string Head(BaseTypeDeclarationSyntax type) => string.Join(" ", type
    .DescendantTokens(inner => inner is not AttributeListSyntax)
    .TakeWhile(token => token != type.OpenBraceToken && token != type.SemicolonToken)
    .Select(token => token.Text));

static bool Has(SyntaxTokenList modifiers, string word) => modifiers.Any(modifier => modifier.Text == word);

static bool IsExplicit(MemberDeclarationSyntax member) => member.ChildNodes().OfType<ExplicitInterfaceSpecifierSyntax>().Any();

static bool IsPublic(MemberDeclarationSyntax member, bool inInterface) =>
    !Has(member.Modifiers, "private") && !IsExplicit(member) && (inInterface || Has(member.Modifiers, "public") || Has(member.Modifiers, "protected"));

static IEnumerable<Facts> Scope(IEnumerable<MemberDeclarationSyntax> members, bool inInterface)
{
    foreach (var member in members)
    {
        if (member is BaseNamespaceDeclarationSyntax space)
        {
            foreach (var inner in Scope(space.Members, false))
            {
                inner["contract"] = $"namespace {space.Name} {{\n{inner["contract"]}\n}}";
                yield return inner;
            }
        }
        if (!IsPublic(member, inInterface) || Describe(member) is not { } facts)
        {
            continue;
        }
        facts["span"] = Span(member.Span);
        // The preprocessor's other branch, or another part, may declare it again.
        facts["twinned"] = Has(member.Modifiers, "partial") || member.ContainsDirectives && member.ToFullString().Contains("#el");
        foreach (var keyword in member.Modifiers.Where(modifier => modifier.Text == "public" && !inInterface))
        {
            facts["hide"] = new object[] { keyword.Span.Start, keyword.Span.End, "" };
        }
        yield return facts;
        if (member is TypeDeclarationSyntax type)
        {
            foreach (var inner in Scope(type.Members, type is InterfaceDeclarationSyntax))
            {
                inner["contract"] = $"{Head(type)} {{\n{inner["contract"]}\n...\n}}";
                yield return inner;
            }
        }
    }
}

static Facts Named(SyntaxToken name, string contract) => new() { ["name"] = Span(name.Span), ["contract"] = contract };

static Facts? Describe(MemberDeclarationSyntax member) => member switch
{
    MethodDeclarationSyntax method => Callable(method, method.Identifier, method.ReturnType,
        $"{Print(method.ReturnType)} {method.Identifier}{Print([method.TypeParameterList, method.ParameterList, .. method.ConstraintClauses])}"),
    ConstructorDeclarationSyntax made => Callable(made, made.Identifier, null, $"{made.Identifier}{Print(made.ParameterList)}"),
    PropertyDeclarationSyntax property => Typed(property, property.Identifier, property.Type, $" {{ {Accessors(property)} }}"),
    FieldDeclarationSyntax field => Typed(field, field.Declaration.Variables[0].Identifier, field.Declaration.Type, ""),
    EnumDeclarationSyntax choice => Closed(choice, choice.Members, choice.Members.Select(one => Print(one) + ","), "Added,"),
    InterfaceDeclarationSyntax face when face.Members.All(one => Describe(one) is not null) && !face.ContainsDirectives =>
        Closed(face, Offered(face), Offered(face).Select(one => $"{Describe(one)!["contract"]}"), "void Added();"),
    BaseTypeDeclarationSyntax type => Named(type.Identifier, Head(type) + " { ... }"),
    _ => null,
};

static IEnumerable<MemberDeclarationSyntax> Offered(InterfaceDeclarationSyntax face) => face.Members.Where(one => !IsExplicit(one));

static string Keywords(MemberDeclarationSyntax member) => string.Concat(member.Modifiers.Select(modifier => modifier.Text + " "));

static string Accessors(PropertyDeclarationSyntax property) => property.AccessorList is null
    ? "get;"
    : string.Concat(property.AccessorList.Accessors.Where(one => one.Modifiers.Count == 0).Select(one => one.Keyword.Text + "; "));

static Facts Typed(MemberDeclarationSyntax member, SyntaxToken name, TypeSyntax type, string rest) =>
    new(Named(name, $"{Keywords(member)}{Print(type)} {name}{rest}"))
    {
        ["types"] = new[] { Span(type.Span) },
        ["placeholder"] = member.ToString().Contains("NotImplementedException"),
    };

static Facts Closed(BaseTypeDeclarationSyntax type, IEnumerable<SyntaxNode> members, IEnumerable<string> listed, string added) =>
    new(Named(type.Identifier, $"{Head(type)} {{\n{string.Join("\n", listed)}\n{(type.ToString().Contains("#if") ? "..." : "")}}}"))
    {
        ["members"] = members.Select(one => Span(one.Span)),
        ["add_member"] = type.ToString().Contains("#if") ? null : Insert(type.OpenBraceToken.Span.End, added),
    };

static Facts Callable(BaseMethodDeclarationSyntax method, SyntaxToken name, TypeSyntax? result, string rest)
{
    var list = method.ParameterList;
    var body = method.Body?.Span ?? (method.ExpressionBody is { } arrow ? TextSpan.FromBounds(arrow.SpanStart, method.Span.End) : null);
    var last = (SyntaxNode?)method.Body?.Statements.LastOrDefault() ?? method.ExpressionBody;
    return new(Named(name, Keywords(method) + rest))
    {
        ["placeholder"] = last?.ToString().Contains("NotImplementedException") ?? false,
        ["params"] = list.Parameters.Select(one => Span(one.Span)),
        ["add_param"] = Insert(list.OpenParenToken.Span.End, list.Parameters.Count == 0 ? "Added added" : "Added added, "),
        ["types"] = list.Parameters.Select(one => Span(one.Type!.Span)),
        ["result"] = result is null ? null : Span(result.Span),
        ["body"] = body is { } span ? Span(span) : null,
    };
}
