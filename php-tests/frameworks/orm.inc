<?php

use Doctrine\ORM\Mapping as ORM;

require_once __DIR__ . '/doctrine.inc';
require_once 'Doctrine/ORM/autoload.php';

#[ORM\Entity, ORM\Table(name: 'orm_shelves')]
class Shelf
{
    #[ORM\Id, ORM\Column]
    public int $id;
    #[ORM\Column]
    public int $size = 0;
    #[ORM\OneToMany(targetEntity: Article::class, mappedBy: 'shelf', cascade: ['persist'], orphanRemoval: true)]
    public Doctrine\Common\Collections\Collection $articles;

    public function size()
    {
        return $this->size;
    }
}

enum Finish: string
{
    case Plain = 'plain';
}

#[ORM\Entity, ORM\Table(name: 'orm_articles')]
class Article
{
    #[ORM\Column]
    public int $stock = 0;
    #[ORM\Column]
    public Finish $finish = Finish::Plain;
    #[ORM\ManyToOne(targetEntity: Shelf::class, inversedBy: 'articles')]
    public ?Shelf $shelf = null;

    public function __construct(#[ORM\Id, ORM\Column] public int $id)
    {
    }
}

function ormConfiguration()
{
    $configuration = new Doctrine\ORM\Configuration();
    $configuration->setMetadataDriverImpl(new ORM\Driver\AttributeDriver([]));
    // What PHP deprecates in such a folder is passed over.
    $configuration->setProxyDir(scratch() . '/vendor');
    $configuration->setProxyNamespace('Proxies');
    return $configuration;
}

/** Ten articles on one shelf. Returns a function that gives the stock of those that have any. */
function articles(Database $db)
{
    $db->table('orm_shelves', 'size int');
    $db->table('orm_articles', 'stock int, shelf_id int, finish text');
    $db->admin()->exec('insert into orm_shelves values (1, 0)');
    $db->admin()->exec('insert into orm_articles values ' . implode(', ', array_map(fn ($id) => "($id, 0, 1, 'plain')", range(1, 10))));
    return fn () => $db->admin()->query('select id, stock from orm_articles where stock > 0 order by id')->fetchAll(PDO::FETCH_KEY_PAIR);
}
